package lsp_test

import (
	"strings"
	"testing"
)

const poster = `AGENT poster {
  GOAL { tools.post.ok }
  OBSERVE { order }
  TOOL post { INPUT { entry, note: String? } }
  PLAN send WHEN yes {
    SET total = sum(order.lines.price)
    SET card = { fee: total, size: 2 }
    post(card, "${card.size}")
  }
}`

func TestRecordsAndOptionalInputsInTheEditor(t *testing.T) {
	c := start(t)
	c.open("poster.agent", poster)
	c.await(c.uri)
	for place, want := range map[string]string{"no|te: String": "note: String?", "su|m(": "sum(list)", "post(ca|rd": "sensor `order`"} {
		got, err := ask[struct{ Contents struct{ Value string } }](c, "hover", c.at(place), nil)
		c.must(err)
		if !strings.Contains(got.Contents.Value, want) {
			t.Errorf("%s: no %q in\n%s", place, want, got.Contents.Value)
		}
	}

	got, err := ask[struct{ Changes map[string][]edit }](c, "rename", c.at("SET |total"), object{"newName": "due"})
	c.must(err)
	if want := strings.NewReplacer("SET total", "SET due", ": total", ": due").Replace(poster); c.applied(got.Changes[c.uri]) != want {
		t.Errorf("got\n%s", c.applied(got.Changes[c.uri]))
	}
	got, err = ask[struct{ Changes map[string][]edit }](c, "rename", c.at("card.|size"), object{"newName": "count"})
	if err == nil {
		t.Errorf("a field was renamed without its key:\n%s", c.applied(got.Changes[c.uri]))
	}
}
