package console

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestAFloodOfStrangersKeepsNobodyOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &Server{openPlaces: make(chan struct{}, mostOpenAtOnce)}
		var begun atomic.Int64
		finish := make(chan struct{})
		handler := openStep(server, func(*http.Request) (signedIn, error) {
			begun.Add(1)
			<-finish
			return signedIn{}, nil
		})
		replies := make([]*httptest.ResponseRecorder, 3*mostOpenAtOnce)
		for i := range replies {
			replies[i] = httptest.NewRecorder()
			go handler(replies[i], httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/sign-in", nil))
		}
		synctest.Wait()
		if begun.Load() != mostOpenAtOnce {
			t.Errorf("%d requests are worked on at once", begun.Load())
		}
		close(finish)
		synctest.Wait()
		for i, reply := range replies {
			if reply.Code != http.StatusOK || reply.Body.Len() == 0 {
				t.Errorf("request %d got the status %d and %q", i, reply.Code, reply.Body)
			}
		}
	})
}
