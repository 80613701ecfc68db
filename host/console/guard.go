package console

import (
	"crypto/subtle"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// hosts lists the names, with their ports, to which the console answers.
func (l *Listener) hosts() []string {
	suffix := ":" + strconv.Itoa(l.Port())
	if l.scheme == "http" && suffix == ":80" || l.scheme == "https" && suffix == ":443" {
		suffix = "" // browsers leave the default port out
	}
	hosts := []string{"127.0.0.1" + suffix, "localhost" + suffix}
	if l.IsPublic() {
		hosts = append(hosts, l.public.Host)
	}
	return hosts
}

// isOwnOrigin reports whether a request to one of those hosts was made by a page of the console.
func (l *Listener) isOwnOrigin(origin, host string) bool {
	if l.IsPublic() && origin == l.public.String() {
		return true // whatever the host, since a proxy on this machine may have put a loopback name there
	}
	isPublicHost := l.IsPublic() && host == l.public.Host
	return !isPublicHost && origin == l.scheme+"://"+host
}

// fromOwnPages refuses a request that was addressed to another name, as after DNS rebinding, or made by another site's page.
func (s *Server) fromOwnPages(next http.Handler) http.Handler {
	hosts := s.listener.hosts()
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
		case !slices.Contains(hosts, r.Host):
			http.Error(w, "the console answers only to "+strings.Join(hosts, " and "), http.StatusForbidden)
		case !s.listener.isOwnOrigin(origin, r.Host) && (origin != "" || !onlyLooks):
			http.Error(w, "the console takes requests only from its own pages", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// byToken gives the owner's routes to the owner's token alone, and an approver their own.
// The token comes in a header. A cookie would not do: a browser sends it to every port of the host.
// The refusal is the empty page whose script, if this browser has a token, asks again with it.
func (s *Server) byToken(ownersRoutes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !isBearer {
			token = ""
		}
		if subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) == 1 {
			ownersRoutes.ServeHTTP(w, r)
			return
		}
		member, err := s.approverWith(r.Context(), token)
		switch {
		case err != nil:
			status, text := wordsFor(err)
			render(w, status, "outcome", receipt{Text: text})
		case member != nil:
			member.routes().ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", "Bearer")
			render(w, http.StatusUnauthorized, "shell", struct{}{})
		}
	})
}
