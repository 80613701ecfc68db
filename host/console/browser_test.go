//go:build integration

package console_test

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/agents/registry"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
)

type browser struct {
	t   *testing.T
	ctx context.Context
}

// newBrowser starts headless Chromium. The library turns background networking off, and the sandbox only for root.
func newBrowser(t *testing.T) *browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	ctx, giveUp := context.WithTimeout(t.Context(), 5*time.Minute)
	ctx, end := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WindowSize(1200, 900))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); end(); giveUp() })
	return &browser{t, ctx}
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) read(expression string) string {
	return must(chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")")))
}

// until waits for an expression to be true in the page.
func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(time.Minute); b.read("Boolean("+expression+")") != "true"; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\n%s", expression, b.read("document.body.innerText"))
		}
	}
}

func (b *browser) sees(text string) {
	b.t.Helper()
	b.until("document.body.innerText.includes(%q)", text)
}

func (b *browser) click(selector string) {
	b.t.Helper()
	b.until("document.querySelector(%q)?.matches(':not(:disabled)')", selector)
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) visit(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
	b.until("document.getElementById('pulse')")
}

func TestAnOwnerApprovesAPaymentSeesItSettleAndKills(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	r.bill("march", "pay", "Silo Storage", "18")
	r.check(r.run(host.Batch{}))
	approve := "#request-" + r.request(inbox.Approval).ID + " [value=yes]"

	b.do(chromedp.Navigate(r.origin + "/inbox"))
	b.sees("This console is locked")
	b.visit(r.link)
	if kept := b.read("location.href + document.cookie"); strings.Contains(kept, r.token) {
		t.Errorf("the token is in the address or a cookie: %s", kept)
	}
	b.click(`a[href="/inbox"]`)
	b.sees("$18.00")

	b.until("document.querySelector(%q).matches(':enabled')", approve)
	b.do(chromedp.Focus(chromedp.CSS(approve)))
	const focused = "document.activeElement.textContent + JSON.stringify(document.activeElement.getBoundingClientRect())"
	before := b.read(focused)
	r.bill("april", "ship", "Dotted Domains", "1") // the server lists an action in doubt first
	r.check(r.run(host.Batch{}))
	b.sees("Dotted Domains")
	if after := b.read(focused); after != before {
		t.Errorf("an update moved the button or the focus from %s to %s", before, after)
	}

	b.do(chromedp.KeyEvent("\r"))
	b.sees("Approved and signed.")
	b.click(`.is-approval header a`)
	b.sees("$100.00")
	r.check(r.run(host.Batch{}))
	b.until("document.querySelector('.ledger .is-paid')")
	b.sees("$82.00")

	b.click("#kill-switch")
	b.sees("This cannot be undone")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=confirm]"), "payer"))
	b.click(".confirm button")
	b.sees("payer is killed")
	b.until("document.getElementById('state').innerText == 'killed'")
	if state := r.status("payer").State; state != registry.Killed {
		t.Errorf("the agent is %s", state)
	}
}

func TestEveryPageShowsMarkupAsTextAndFitsAPhone(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	r.live(markup, markup)
	b.visit(r.link)
	b.do(chromedp.EmulateViewport(360, 740))
	for _, page := range r.pages() {
		b.visit(r.origin + page)
		if made := b.read("document.querySelectorAll('main img, body script, [onerror]').length"); made != "0" {
			t.Errorf("%s made %s elements out of text", page, made)
		}
		if b.read("document.documentElement.scrollWidth > innerWidth") == "true" {
			t.Errorf("%s is wider than a phone", page)
		}
		if page == "/inbox" || page == "/agents/payer" || page == "/agents/child/lineage" || strings.Contains(page, "/runs/") {
			b.sees(markup)
		}
	}
}
