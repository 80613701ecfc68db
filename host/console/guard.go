package console

import (
	"crypto/subtle"
	"net/http"
	"strconv"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// fromHere refuses a request that was addressed to another name, as after DNS rebinding, or made by another site's page.
func (s *Server) fromHere(next http.Handler) http.Handler {
	suffix := strings.TrimSuffix(":"+strconv.Itoa(s.port), ":80") // browsers leave the default port out
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		origin, onlyLooks := r.Header.Get("Origin"), r.Method == http.MethodGet || r.Method == http.MethodHead
		switch {
		case r.Host != "127.0.0.1"+suffix && r.Host != "localhost"+suffix:
			http.Error(w, "the console answers only to 127.0.0.1"+suffix+" and localhost"+suffix, http.StatusForbidden)
		case origin != "http://"+r.Host && (origin != "" || !onlyLooks):
			http.Error(w, "the console takes requests only from its own pages", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// withToken demands the token in a header. A cookie would not do: a browser sends it to every port of the host.
// The refusal is the empty page whose script, if this browser has the token, asks again with it.
func (s *Server) withToken(next http.Handler) http.Handler {
	wanted := []byte("Bearer " + s.token)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), wanted) == 1 {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Bearer")
		render(w, http.StatusUnauthorized, "shell", struct{}{})
	})
}
