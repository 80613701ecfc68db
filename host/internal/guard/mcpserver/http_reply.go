package mcpserver

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"
)

const jsonType = "application/json"

// httpReply is the HTTP answer to one call: plain JSON, or a stream of events if a notification comes before the result.
type httpReply struct {
	mutex     sync.Mutex
	w         http.ResponseWriter
	streaming bool
	ended     bool
}

// awaitTurn does not wait, since each call has a connection of its own.
func (*httpReply) awaitTurn(context.Context, *toolCall) (leave func(), ok bool) {
	return func() {}, true
}

func (h *httpReply) notify(message []byte) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !h.ended {
		h.startStream()
		h.write(event(message))
	}
}

func (h *httpReply) answer(message []byte) bool { return h.finish(http.StatusOK, message) }

func (h *httpReply) reject(message []byte) bool { return h.finish(http.StatusBadRequest, message) }

func (h *httpReply) finish(status int, message []byte) bool {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.ended = true
	if h.streaming {
		return h.write(event(message))
	}
	h.w.Header().Set("Content-Type", jsonType)
	h.w.Header().Set("Content-Length", strconv.Itoa(len(message)))
	h.w.WriteHeader(status)
	return h.write(message)
}

// end answers a call that was cancelled with a stream that has nothing in it.
func (h *httpReply) end() {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !h.ended {
		h.startStream()
	}
	h.ended = true
}

func (h *httpReply) startStream() {
	if !h.streaming {
		h.w.Header().Set("Content-Type", "text/event-stream")
		h.w.Header().Set("Cache-Control", "no-cache, no-transform")
	}
	h.streaming = true
}

func event(message []byte) []byte {
	return slices.Concat([]byte("event: message\ndata: "), message, []byte("\n\n"))
}

// write flushes, since only that shows a connection to be broken.
func (h *httpReply) write(text []byte) (written bool) {
	control := http.NewResponseController(h.w)
	_ = control.SetWriteDeadline(time.Now().Add(transferTime)) // a connection that cannot take one fails the write too
	defer control.SetWriteDeadline(time.Time{})                //nolint:errcheck // likewise
	_, err := h.w.Write(text)
	return err == nil && control.Flush() == nil
}
