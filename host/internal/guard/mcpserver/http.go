package mcpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"mime"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/tracing"
)

// Path is where a guard is served.
const Path = "/mcp"

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"

	// transferTime is how long a client may take to send a request, or to take a message.
	transferTime = time.Minute
)

// earlierVersions are those that a header may name before 2026. The first of them had no such header.
var earlierVersions = []string{"", "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"}

type endpoint struct {
	*Server
	token Token
	// others answers all that is no call. It keeps no session, and so serves every version of the protocol.
	others http.Handler
	// serving ends the requests that would otherwise stay open for ever.
	serving context.Context
}

// ServeOn serves any number of clients until ctx ends or the guard cannot go on. The calls in flight then finish.
func (s *Server) ServeOn(ctx context.Context, listener net.Listener, token Token) error {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	others := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.library }, &mcp.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxRequest,
	})
	web := &http.Server{
		Handler:           &endpoint{Server: s, token: token, others: others, serving: serving},
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       transferTime,
		IdleTimeout:       10 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          log.New(io.Discard, "", 0), // anyone who can connect could fill it
	}
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(listener) }()
	var err error
	select {
	case err = <-ended:
	case <-ctx.Done():
	case <-s.failed:
	case <-s.guard.Stopped():
	}
	stop()
	close(s.stopping)
	err = errors.Join(err, web.Shutdown(context.WithoutCancel(ctx)))
	s.dialogues.Wait()
	return errors.Join(s.err(), err)
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !e.admit(w, r) {
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("the request is larger than the limit of %d MiB", maxRequest>>20), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, "the request is cut short", http.StatusBadRequest)
		return
	}

	m := readMessage(body)
	session := sessionOf(r)
	call := readCall(m)
	if call == nil || !headersFit(r, call) {
		if e.takeResponse(session, m) {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		if m.method == methodInitialize {
			session = rand.Text()
			w.Header().Set(sessionHeader, session)
		}
		e.observe(session, m)
		e.passOn(w, r, body)
		return
	}
	if _, mirrors := e.mirroring.Load(call.tool); mirrors && call.isStateless() && !e.mirrorsFit(w, r, body) {
		return
	}
	reply := &httpReply{w: w}
	defer reply.end()
	ctx := tracing.Continue(r.Context(), r.Header.Get(tracing.ParentKey)) // one in the call's _meta takes its place
	e.begin(ctx, session, call, reply)()
}

// admit answers a request that may not come in.
func (e *endpoint) admit(w http.ResponseWriter, r *http.Request) bool {
	switch header := fromElsewhere(r); {
	case header != "":
		http.Error(w, "the "+header+" header names another machine than this one", http.StatusForbidden)
	case r.URL.Path != Path:
		http.Error(w, "the guard is at "+Path, http.StatusNotFound)
	case !e.token.admits(r):
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "send the guard's token in the header `Authorization: Bearer TOKEN`", http.StatusUnauthorized)
	default:
		return true
	}
	return false
}

// sessionOf returns the name that a client of the 2025 protocol was given. It serves only to find the call that the client
// cancels, the log that it wants and the questions that it answers.
// It carries no right and no history, so any name will do.
func sessionOf(r *http.Request) string {
	const longest = 64
	session := r.Header.Get(sessionHeader)
	return session[:min(len(session), longest)]
}

func headersFit(r *http.Request, call *toolCall) bool {
	if r.Method != http.MethodPost || !isJSON(r.Header.Get("Content-Type")) {
		return false
	}
	version := r.Header.Get(versionHeader)
	if version < bind.FirstStatelessVersion {
		return slices.Contains(earlierVersions, version) && (call.version == "" || call.version == version)
	}
	return call.version == version && r.Header.Get("Mcp-Method") == methodCall && r.Header.Get("Mcp-Name") == call.tool
}

func isJSON(contentType string) bool {
	if contentType == jsonType {
		return true
	}
	mediaType, _, _ := mime.ParseMediaType(contentType)
	return mediaType == jsonType
}

func (e *endpoint) passOn(w http.ResponseWriter, r *http.Request, body []byte) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(e.serving, cancel)()
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	e.others.ServeHTTP(w, r)
}

// mirrorsFit has the library compare the headers of a call with its arguments, and sends its complaint if it has one.
func (e *endpoint) mirrorsFit(w http.ResponseWriter, r *http.Request, body []byte) bool {
	verdict := &recording{header: http.Header{}, status: http.StatusOK}
	e.passOn(verdict, r, body)
	if gjson.GetBytes(verdict.Bytes(), "error.message").Str == errIrregularCall.Message {
		return true
	}
	maps.Copy(w.Header(), verdict.header)
	w.WriteHeader(verdict.status)
	_, _ = verdict.WriteTo(w)
	return false
}

// recording is an HTTP answer that is not sent yet.
type recording struct {
	bytes.Buffer
	header http.Header
	status int
}

func (r *recording) Header() http.Header    { return r.header }
func (r *recording) WriteHeader(status int) { r.status = status }
