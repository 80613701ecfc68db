package bind

import (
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
		`{"data": {"ids": [1], "total": 40, "next": "Monday"}}`:                                            "",
		`{"data": {"ids": []}, "ok": true, "errors": []}`:                                                  "",
		`{"data": {"ids": [1]}, "truncated": true}`:                                                        "",
	} {
		reply, err := value.ParseJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		err = checkShape(reply, "list", shape)
		if (err == nil) != (blamed == "") || err != nil && !strings.Contains(err.Error(), blamed) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
