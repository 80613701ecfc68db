package bind

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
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
		"/garbled":   {`</whole?page=1>; rel="first", /whole?page=2; rel="next"`, `["a"]`},
		"/spaced":    {`</whole?page=3&filter=a eq b>; rel="next"`, `["a"]`},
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
		"whole": `["a",7]`, "spaced": `["a",7]`, "single": `["a"]`, "nowhere": "null",
		"later": "fault: an earlier page", "unlinked": "fault: a last page", "circle": "fault: in a circle", "gone": "fault: HTTP 404",
		"elsewhere": "fault: another host", "wrapped": "fault: is of kind record", "counted": "fault: 1 of 2 entries",
		"rows": "fault: element 1 is of kind record", "text": `fault: types = "String"`, "garbled": "fault: cannot be read",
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
		answered := &request{url: first, replyHeader: http.Header{"Link": {header}}}
		next, err := pages.nextPage(page{request: answered, reply: value.String(header)})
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

// servePages cuts the numbers from 0 into pages of these sizes, and names the next page in every way at once. One page may be gone.
func servePages(sizes []int, gone int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Query().Get("page"))
		if number == gone {
			w.WriteHeader(http.StatusGone)
			return
		}
		first := 0
		for _, size := range sizes[:number] {
			first += size
		}
		items := make([]string, sizes[number])
		for i := range items {
			items[i] = strconv.Itoa(first + i)
		}
		onward := `"more": false`
		if number+1 < len(sizes) {
			w.Header().Set("Link", fmt.Sprintf("<?page=%d>; rel=next", number+1))
			onward = fmt.Sprintf(`"more": true, "url": "?page=%d", "token": %[1]d`, number+1)
		}
		fmt.Fprintf(w, `{"data": [%s], %s}`, strings.Join(items, ","), onward)
	}
}

func TestHoweverAListIsCutItIsReadWholeOrNotAtAll(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	ways := []string{"", `, next = "url"`, `, cursor.page = "token"`}
	for range 60 {
		sizes := make([]int, 1+random.IntN(6))
		var all []string
		for i := range sizes {
			sizes[i] = random.IntN(4)
			for range sizes[i] {
				all = append(all, strconv.Itoa(len(all)))
			}
		}
		want, gone := "["+strings.Join(all, ",")+"]", 1+random.IntN(12)
		if gone < len(sizes) {
			want = fmt.Sprintf("fault: page %d", gone+1)
		}
		keys := ways[random.IntN(len(ways))]
		if random.IntN(2) == 0 {
			keys += `, has_more = "more"`
		}
		server := httptest.NewServer(servePages(sizes, gone))
		host := fmt.Sprintf(`sensors.list = { http = %q, items = "data"%s }`, server.URL, keys)
		expectReading(t, open(t, Config{Host: resolve(t, host, nil)}).Senses(nil), "list", want)
		server.Close()
	}
}

func TestAListWithoutAnEndMeetsALimit(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		number, _ := strconv.Atoi(r.URL.Query().Get("page"))
		size, _ := strconv.Atoi(r.URL.Path[1:])
		w.Header().Set("Link", fmt.Sprintf("<?page=%d>; rel=next", number+1))
		fmt.Fprintf(w, `["%s"]`, strings.Repeat("x", size))
	}))
	defer server.Close()
	for size, want := range map[int]string{1: "fault: limit of 1000 pages", 6 << 20: "fault: limit of 16 MiB"} {
		host := fmt.Sprintf(`sensors.list = { http = "%s/%d", timeout = "10m" }`, server.URL, size)
		expectReading(t, open(t, Config{Host: resolve(t, host, nil)}).Senses(nil), "list", want)
	}
}
