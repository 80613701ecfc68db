package bind

// The MCP library's errors do not say whether a request left, or with which status it was answered. So our transport
// notes that for the POST that carries a call, in a delivery that travels in the call's context.

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
)

// delivery is what became of the first POST under a context. Later ones, such as a notice of cancellation, are not the call.
type delivery struct {
	posted, connected atomic.Bool
	failure           atomic.Pointer[httpFailure]
	// errorBody is the start of that failure's body. It comes later, and may never come.
	errorBody atomic.Pointer[string]
}

// httpFailure is an answer other than 2xx.
type httpFailure struct {
	gate.Result
	status    int
	inSession bool
}

type deliveryKey struct{}

func watchDelivery(ctx context.Context) (context.Context, *delivery) {
	d := &delivery{}
	return context.WithValue(ctx, deliveryKey{}, d), d
}

// keepErrorBody leaves the whole body to be read again, since the library looks in it for an error of JSON-RPC.
func (d *delivery) keepErrorBody(response *http.Response) {
	start, _ := io.ReadAll(io.LimitReader(response.Body, sandbox.MostSaid))
	said := string(start)
	d.errorBody.Store(&said)
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(strings.NewReader(said), response.Body), response.Body}
}

// sessionEnded reports whether the server turned the call away for its session. The protocol asks for 404 then,
// and many servers answer 400.
func (f *httpFailure) sessionEnded() bool {
	return f != nil && f.inSession && (f.status == http.StatusNotFound || f.status == http.StatusBadRequest)
}

// mcpTransport adds the owner's headers, bounds a reply that is not a stream of events, and fills in a delivery.
type mcpTransport struct {
	*endpoint
	board *switchboard // nil for an agent
}

func (t mcpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	d, _ := ctx.Value(deliveryKey{}).(*delivery)
	watched := d != nil && request.Method == http.MethodPost && !d.posted.Swap(true)
	if watched {
		ctx = sandbox.NoteConnection(ctx, &d.connected)
	}
	request = request.Clone(ctx)
	t.addHeaders(request)
	response, err := t.client.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	isStream := strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
	if !isStream {
		response.Body = http.MaxBytesReader(nil, response.Body, maxMessage)
	}
	if response.StatusCode/100 == 2 {
		if isStream && t.board != nil {
			response.Body = t.divert(request, response.Body)
		}
		if raw := rawResultsOf(ctx); raw != nil {
			response.Body = &watchedBody{ReadCloser: response.Body, raw: raw, isStream: isStream}
		}
		return response, nil
	}

	failure := &httpFailure{Result: endingOf(response, true), status: response.StatusCode}
	failure.inSession = request.Header.Get("Mcp-Session-Id") != ""
	signIn := signInNeeded(request, response)
	cause := cmp.Or(signIn, fmt.Errorf("HTTP %d %s", failure.status, http.StatusText(failure.status)))
	failure.Detail = cause.Error()
	if watched {
		d.failure.Store(failure)
		d.keepErrorBody(response)
	}
	endsSession := failure.Ending == gate.Unavailable || failure.inSession && failure.status == http.StatusNotFound
	if watched && endsSession || signIn != nil && request.Method == http.MethodPost {
		// On such a status the library ends the session, and with it the replies that other calls still wait for.
		// An error of the transport fails this call alone.
		response.Body.Close()
		return nil, cause
	}
	return response, nil
}
