package bind

import (
	"net/http"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

func TestAReplyThatSaysItsListIsNotWholeIsRefused(t *testing.T) {
	shape := hostfile.Shape{Field: "data.ids", Type: value.TypeList, Siblings: []string{"data.ids", "truncated"}}
	for text, blamed := range map[string]string{
		`{"data": {"ids": [1]}, "has_more": true}`:                   "`has_more`",
		`{"data": {"ids": [1]}, "@odata.nextLink": "x"}`:             "`@odata.nextLink`",
		`{"data": {"ids": [1]}, "next": "/ids?page=2"}`:              "`next`",
		`{"data": {"ids": [1]}, "paging": {"next": {"after": "7"}}}`: "`paging.next`",
		`{"data": {"ids": [1], "pageInfo": {"hasNextPage": true}}}`:  "`data.pageInfo.hasNextPage`",
		`{"data": {"ids": [1], "page": 1, "total": 40}}`:             "`data.total`",
		`{"data": {"ids": [1]}, "meta": {"total_pages": 3}}`:         "`meta.total_pages`",
		`{"data": {"ids": []}, "errors": ["slow down"]}`:             "`errors`",
		`{"data": {"ids": []}, "ok": false}`:                         "`ok`",

		`{"data": {"ids": [1]}, "has_more": false, "next": null, "meta": {"total": 1, "next_cursor": ""}}`: "",
		`{"data": {"ids": [1], "total": 1, "next": "Monday"}}`:                                             "",
		`{"data": {"ids": []}, "ok": true, "errors": []}`:                                                  "",
		`{"data": {"ids": [1]}, "truncated": true}`:                                                        "",
	} {
		reply, err := value.ParseJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		err = checkShape(reply, &hostfile.Binding{Name: "list"}, shape)
		if (err == nil) != (blamed == "") || err != nil && !strings.Contains(err.Error(), blamed) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestEachWayToSayThatThereIsMoreIsNoticed(t *testing.T) {
	promise := func(beside string, header http.Header) string {
		reply, err := value.ParseJSON([]byte(`{"users": [{"id": 1}, {"id": 2}], ` + beside + `}`))
		if err != nil {
			t.Fatal(err)
		}
		return append(envelopeOf(reply, "users", nil), headerEnvelope(header)...).promiseBeyond(2)
	}
	for _, beside := range []string{
		`"nextPageToken": "a"`, `"NextToken": "a"`, `"next_page_uri": "a"`, `"next_batch": "a"`, `"nextpagetoken": "a"`, `"next": "cz"`,
		`"next_users_url": "a"`, `"continuation": "a"`, `"NextContinuationToken": "a"`, `"Marker": "a"`, `"offset": "itr/rec"`,
		`"cursor": "a"`, `"after": "t3_x"`, `"pagination_token": "a"`, `"_scroll_id": "a"`, `"LastEvaluatedKey": {"id": "a"}`,
		`"isLast": false`, `"last": false`, `"isLastPage": false`, `"done": false`, `"incomplete_results": true`, `"timed_out": true`,
		`"hasMoreItems": true`, `"more_items_in_collection": true`, `"has_more_users": "true"`, `"IsTruncated": true`,
		`"total": 3`, `"count": 3`, `"total": "3"`, `"@odata.count": 3`, `"numFound": 3`, `"total_users": 3`, `"nbPages": 2`,
		`"total": {"value": 3, "relation": "eq"}`, `"limit": 2, "offset": 0`, `"meta": {"pagination": {"total": 3}}`,
		`"_links": {"next": {"href": "/u"}}`, `"links": [{"rel": "next", "href": "/u"}]`, `"metadata": {"continue": "a"}`,
		`"response_metadata": {"next_cursor": "a"}`, `"result_info": {"page": 1, "total_pages": 2}`, `"info": {"next": "/u"}`,
		`"result_info": {"count": 2, "cursor": "a"}`, `"count": 2, "marker": "a"`, `"truncated": false, "next_cursor": "a"`,
		`"has_more": false, "total": 3`, `"query": "a", "page": "1", "total": 3`, `"query": "a", "previous": null, "count": 3`,
		`"expand": "a", "startAt": 0, "total": 3`,
	} {
		if promise(beside, nil) == "" {
			t.Errorf("%s passes for the whole list", beside)
		}
	}
	for _, beside := range []string{
		`"total": 2`, `"count": 2, "next": null`, `"cursor": "a", "has_more": false`, `"limit": 2, "total": 2`, `"limit": 5, "offset": 0`,
		`"pageInfo": {"endCursor": "a", "hasNextPage": false}`, `"_links": {"next": {"href": null}}`, `"moreResults": "NO_MORE_RESULTS"`,
		`"id": 7, "total": 40, "count": 9, "done": false, "limit": 2, "after": "noon", "remaining": 5, "partial": true`,
		`"next_payment_date": "2027-01-31", "next_invoice_url": "/i", "more_info": "/i", "needs_more_work": true, "total_amount": 40`,
		`"title": "Emma", "pages": 474, "page_count": 474, "size": 9`,
		`"meta": {"remaining": 99}`, `"id": 7, "metadata": {"count": 9}`, `"access_token": "a"`,
		`"groups": [1, 2, 3], "total_count": 3`, `"paging": {"cursors": {"before": "a", "after": "b"}}`, `"last": "Smith", "last_id": "b"`,
		`"meta": {"has_more": false}, "links": {"next": "/u"}`, `"next_page": "/u", "end_of_stream": true`, `"nextSyncToken": "a"`,
		`"next_cursor": "a", "has_more": false`, `"newStartPageToken": "a"`, `"cursor": "", "limit": 2`, `"limit": 2, "count": 2`,
		`"id": 7, "total": 40, "current_total": 40`, `"id": 7, "total": 40, "previous_id": 6`, `"cursor": "a", "total": 2`,
		`"done": false, "last": "Smith"`, `"done": false, "end": "2027-01-31"`, `"done": false, "page": "/home"`,
	} {
		if path := promise(beside, nil); path != "" {
			t.Errorf("%s is refused for `%s`", beside, path)
		}
	}
	for line, isPartial := range map[string]bool{
		"X-Next-Page: 2": true, "X-Total-Count: 3": true, "X-WP-TotalPages: 2": true, "X-Has-More: true": true, "Next-Range: ]b..": true,
		"x-ms-continuation: a": true, "Content-Range: items 0-1/3": true, `X-Pagination: {"TotalPages": 2}`: true,
		"X-Next-Page: ": false, "X-Total: 2": false, "X-Total-Pages: 1": false, "X-RateLimit-Remaining: 9": false,
		"RateLimit-Limit: 2": false, "Content-Range: bytes 0-1/30": false, "X-Total-Time: 30": false, "Content-Length: 30": false,
	} {
		name, content, _ := strings.Cut(line, ": ")
		header := http.Header{}
		header.Set(name, content)
		if path := promise(`"ok": true`, header); (path != "") != isPartial {
			t.Errorf("%s: blamed %q", line, path)
		}
	}
}

func TestASumOfTheEntriesDoesNotCountThem(t *testing.T) {
	for beside, want := range map[string]int{
		`"id": 7, "total": 40`: 0, `"id": 7, "item_count": 5`: 0,
		`"id": 7, "total": 5`: 5, `"id": 7, "item_count": 6`: 6, `"page": 1, "total": 40`: 40, `"id": 7, "total_count": 5`: 5,
	} {
		reply, err := value.ParseJSON([]byte(`{"items": [{"price": 15, "qty": 1}, {"price": 25, "qty": 4}], ` + beside + `}`))
		if err != nil {
			t.Fatal(err)
		}
		var pages pager
		pages.count(page{request: &request{}, envelope: envelopeOf(reply, "items", nil)})
		if pages.leastTotal != want {
			t.Errorf("%s: the list is taken to have %d entries, want %d", beside, pages.leastTotal, want)
		}
	}
}

func TestTheTotalOfASearchCountsItsResults(t *testing.T) {
	for text, want := range map[string]string{
		`{"query": "a", "results": [{"id": 1}], "total": 9}`:    "total",
		`{"query": "a", "results": [{"id": 1}], "count": 9}`:    "count",
		`{"query": "a", "results": [{"id": 1}], "total": 1}`:    "",
		`{"query": "a", "results": [{"id": 1}], "done": false}`: "",
		`{"query": "a", "results": [{"price": 9}], "total": 9}`: "",
		`{"exam": "a", "results": [9], "total": 9}`:             "",
		`{"id": 7, "results": [{"id": 1}], "total": 9}`:         "",
	} {
		reply, err := value.ParseJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := envelopeOf(reply, "results", nil).promiseBeyond(1); got != want {
			t.Errorf("%s: blamed %q, want %q", text, got, want)
		}
	}
}

func TestAFigureBesideAListIsAnAmountOnlyIfSomethingShowsIt(t *testing.T) {
	for _, c := range []struct{ sensor, list, reply, blamed string }{
		{"s", "ids", `{"name": "blocked", "ids": ["a", "b"], "total": 40}`, "total"},
		{"s", "ids", `{"id": "L1", "ids": [15, 25], "total": "40"}`, "total"},
		{"s", "ids", `{"name": "blocked", "ids": [], "count": 40}`, "count"},
		{"s", "ids", `{"name": "blocked", "ids": ["a"], "metadata": {"total": 40}}`, "metadata.total"},
		{"s", "data.ids", `{"id": 1, "data": {"ids": ["a"]}, "total": 40}`, "total"},
		{"s", "group.ids", `{"group": {"id": 1, "ids": ["a"], "total": 40}}`, "group.total"},
		{"s", "items", `{"id": "L1", "items": ["a"], "total": 40}`, "total"},
		{"s", "lines", `{"file": "log", "lines": ["a"], "total": 40}`, "total"},
		{"orders", "orders", `{"orders": [{"total": 5}], "total": 40}`, "total"},
		{"s", "invoices", `{"customer": "ann", "currency": "USD", "invoices": [{"amount": 5}], "total": 40}`, "total"},
		{"s", "products", `{"category": "toys", "products": [{"price": 5}], "total": 40}`, "total"},
		{"s", "ids", `{"name": "blocked", "ids": ["a"], "next": "eyJvZmZzZXQiOjJ9"}`, "next"},
		{"s", "ids", `{"id": 1, "ids": ["a"], "next": "/ids/2"}`, "next"},
		{"s", "ids", `{"id": 7, "ids": ["a"], "next": "/lists/7/ids/8"}`, "next"},
		{"s", "ids", `{"ids": ["ann", "bob"], "marker": "bob"}`, "marker"},

		{"s", "ids", `{"name": "blocked", "ids": ["a", "b"], "total": 2}`, ""},
		{"s", "ids", `{"name": "trip", "ids": ["a", "b"], "total": 40.5}`, ""},
		{"s", "lines", `{"id": 7, "lines": ["pen"], "total": 40}`, ""},
		{"s", "codes", `{"id": 7, "lines": [], "codes": ["a"], "total": 40}`, ""},
		{"s", "items", `{"id": 7, "items": [{"price": 5}], "total": 40}`, ""},
		{"s", "items", `{"order_no": 7, "items": ["pen"], "total": 40}`, ""},
		{"s", "parts", `{"ref": 7, "parts": ["pen"], "tax": 4, "total": 40}`, ""},
		{"s", "parts", `{"parts": [{"price": "2.50", "qty": 16}], "total": 40}`, ""},
		{"s", "tags", `{"id": 7, "tags": ["gift"], "count": 40}`, ""},
		{"s", "buyer.mails", `{"id": 7, "buyer": {"id": 2, "mails": ["a"]}, "total": 40}`, ""},
		{"shop.order", "data.skus", `{"data": {"id": 7, "skus": ["pen"], "total": 40}}`, ""},
		{"s", "steps", `{"steps": ["draft", "review", "ship"], "next": "review"}`, ""},
		{"s", "steps", `{"id": 7, "steps": ["a"], "next": "/lessons/8"}`, ""},
		{"s", "steps", `{"id": "T-7", "steps": ["a"], "next": "https://example.org/tasks/T-8"}`, ""},
	} {
		reply, err := value.ParseJSON([]byte(c.reply))
		if err != nil {
			t.Fatal(err)
		}
		sensor := &hostfile.Binding{Name: c.sensor}
		err = checkEnvelope(reply, sensor, hostfile.Shape{Field: c.list})
		if (err == nil) != (c.blamed == "") || err != nil && !strings.Contains(err.Error(), notPagingKey(c.blamed)) {
			t.Errorf("%s: %v", c.reply, err)
		}
		sensor.Paging.NotPaging = []string{c.blamed}
		if err := checkEnvelope(reply, sensor, hostfile.Shape{Field: c.list}); err != nil {
			t.Errorf("%s, with `not_paging`: %v", c.reply, err)
		}
	}
}
