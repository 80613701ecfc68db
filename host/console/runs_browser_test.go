//go:build integration

package console_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/agentl-dev/agentl/host"
)

func TestAnOwnerNarrowsTheRunsPagesThroughThemAndGoesBack(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	for i := range 27 {
		r.bill(fmt.Sprint("bill-", i), "pay", "Silo & 100% Sons", "45")
	}
	r.bill("paid", "pay", "Silo & 100% Sons", "2")
	r.bill("other", "pay", "Dotted Domains", "45")
	r.check(r.run(host.Batch{}))
	counts := func(text string) { b.until("document.getElementById('count')?.innerText == %q", text) }
	lists := func(runs int) { b.until("document.querySelectorAll('.runs a').length == %d", runs) }

	b.visit(r.link)
	b.visit(r.origin + "/agents/payer/runs")
	counts("29 runs")
	b.click(`.facets a[href$="outcome=refused"]`)
	counts("28 runs")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=search]"), "& 100% SONS\r"))
	counts("27 runs")
	b.click("#older")
	lists(2)
	counts("27 runs")

	b.click(".runs a")
	b.sees("Record bill-1")
	b.until("document.querySelector('.call p code').innerText == 'NEVER pay WHEN total > $40'")
	b.read("history.back()")
	lists(2)
	b.visit(b.read("location.href")) // the address alone holds it all
	lists(2)
	if typed := b.read("document.querySelector('[name=search]').value"); typed != "& 100% SONS" {
		t.Errorf("the search is %q", typed)
	}
	b.click(".facets [aria-current]")
	counts("28 runs")
	b.click("#clear")
	counts("29 runs")
}
