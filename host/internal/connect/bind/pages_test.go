package bind

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestAListIsReadToItsLastPageOrNotAtAll(t *testing.T) {
	type page struct{ link, body string }
	pages := map[string]page{
		"/whole":     {`</whole?page=2>; title="a, rel=prev"; REL=next, </whole?page=3>; rel="last"`, `["a"]`},
		"/whole?2":   {`</whole>; rel="prev first", <?page=3>; rel="last next"`, `[]`},
		"/whole?3":   {`</whole?page=2>; rel="prev"`, `[7]`},
		"/single":    {`</single?page=1>; rel="first", </single?page=1>; rel="last", </style.css>; rel=preload`, `["a"]`},
		"/later":     {`</whole>; rel="prev"`, `["a"]`},
		"/unlinked":  {`</whole?page=3>; rel="last"`, `["a"]`},
		"/circle":    {`</circle>; rel="next"`, `["a"]`},
		"/gone":      {`</nowhere>; rel="next"`, `["a"]`},
		"/elsewhere": {`<//other.invalid/2>; rel="next"`, `["a"]`},
		"/wrapped":   {`</whole>; rel="next"`, `{"items": ["a"]}`},
		"/counted":   {"", `["a"]`},
		"/rows":      {"", `[{"error": "slow down"}]`},
		"/text":      {"", `"a"`},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path
		if number := r.URL.Query().Get("page"); number != "" {
			name += "?" + number
		}
		found, exists := pages[name]
		if !exists {
			w.WriteHeader(http.StatusNotFound)
		}
		w.Header().Set("Link", found.link)
		if name == "/counted" || name == "/whole" {
			w.Header().Set("X-Total-Count", "2")
		}
		fmt.Fprint(w, found.body)
	}))
	defer server.Close()
	for name, want := range map[string]string{
		"whole": `["a",7]`, "single": `["a"]`, "nowhere": "null",
		"later": "fault: an earlier page", "unlinked": "fault: a last page", "circle": "fault: in a circle", "gone": "fault: HTTP 404",
		"elsewhere": "fault: another host", "wrapped": "fault: is of kind record", "counted": "fault: 1 of 2 entries",
		"rows": "fault: element 1 is of kind record", "text": `fault: types = "String"`,
	} {
		host := fmt.Sprintf(`sensors.%s = { http = "%s/%[1]s", types = "List" }`, name, server.URL)
		expectReading(t, open(t, Config{Host: resolve(t, host, nil)}).Senses(nil), name, want)
	}
}

func FuzzNextPageStaysOnItsHost(f *testing.F) {
	f.Add(`<?page=2>; rel="next", <//other.invalid/>; title="\""; rel=last`, false)
	f.Add("https://shop.invalid@other.invalid/list", true)
	f.Add("//SHOP.invalid:443/list?page=2", true)
	f.Fuzz(func(t *testing.T, header string, inBody bool) {
		const first = "https://shop.invalid/list"
		paging := hostfile.Paging{MaxPages: hostfile.DefaultMaxPages}
		if inBody {
			paging.Next = &hostfile.ReplyPath{}
		}
		pages := pager{Paging: paging, pages: 1, visited: map[digest]bool{}}
		next, err := pages.nextPage(page{request: &request{url: first, links: []string{header}}, reply: value.String(header)})
		if err != nil || next == "" {
			return
		}
		address, err := url.Parse(next)
		if err != nil || address.Scheme != "https" || !strings.EqualFold(address.Host, "shop.invalid") {
			t.Fatalf("%q leads to %s", header, next)
		}
	})
}

func TestEachPageGetsTheFilledHeaders(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "" {
			w.Header().Set("Link", `<?page=2>; rel="next"`)
		}
		fmt.Fprintf(w, "[%q]", r.Header.Get("X-Tenant"))
	}))
	defer server.Close()
	host := fmt.Sprintf(`sensors.list = { http = %q, headers.X-Tenant = "{tenant}", types = "List" }`, server.URL)
	s := open(t, Config{Host: resolve(t, host, nil)})
	expectReading(t, s.Senses(fromJSON(`{"tenant":"acme"}`).At), "list", `["acme","acme"]`)
}
