//go:build integration

package console_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/lang/value"
)

// openInbox lets a test hold the page's refreshes back with window.isHeld, and lose the reply to an act with window.losesReply.
func (b *browser) openInbox(r *rig, query string) {
	b.t.Helper()
	b.visit(r.link)
	b.visit(r.origin + "/inbox" + query)
	b.read(`(() => {
		const send = fetch;
		window.refreshes = 0;
		window.fetch = async (address, options) => {
			const isAct = options.method === "POST";
			const response = await send(address, options);
			if (isAct ? window.losesReply : window.isHeld) throw new TypeError("lost");
			if (!isAct) window.refreshes++;
			return response;
		};
	})()`)
}

// awaitRefresh returns once a page that was asked for after this call is on show.
func (b *browser) awaitRefresh() {
	b.t.Helper()
	b.until("window.refreshes >= %s + 3", b.read("window.refreshes"))
}

// says waits for the words beside a card's buttons, and their colour.
func (b *browser) says(card, mood, text string) {
	b.t.Helper()
	b.until("document.querySelector('%s output.%s')?.innerText.includes(%q)", card, mood, text)
}

func (b *browser) press(keys string) { b.do(chromedp.KeyEvent(keys)) }

// typeAfter presses a key that moves the focus to a field, and types there.
// The library would send that key's character too, even though the page has cancelled it.
func (b *browser) typeAfter(key, text string) {
	b.t.Helper()
	const press = `document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: %q, bubbles: true, cancelable: true }))`
	if b.read(fmt.Sprintf(press, key)) != "false" {
		b.t.Errorf("the key %s would land in the field", key)
	}
	b.press(text)
}

func (b *browser) pressCtrlEnter() {
	b.read(`document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", ctrlKey: true, bubbles: true }))`)
}

func TestACardSaysWhatBecameOfItsRequest(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	paid, stopped, lost := r.park("paid", "Silo", "18"), r.park("stopped", "Silo", "19"), r.park("lost", "Silo", "20")
	r.bill("late", "hurry", "Silo", "1")
	r.check(r.run(host.Batch{}))
	late := r.request(inbox.Question).ID
	b.do(chromedp.EmulateViewport(360, 740))
	b.openInbox(r, "")

	r.approve(stopped)
	b.says("#request-"+stopped, "warn", "Already approved. Until it runs, Reject still stops it.")
	b.until("document.querySelector('#request-%s [value=yes]').disabled", stopped)
	b.click("#request-" + stopped + " [value=no]")
	b.says("#request-"+stopped, "good", "Rejected.")

	b.read("window.isHeld = true")
	r.approve(paid)
	r.check(r.run(host.Batch{}))
	b.click("#request-" + paid + " [value=no]")
	b.says("#request-"+paid, "bad", "it was already approved")
	b.until("[...document.querySelectorAll('output')].every((said) => said.scrollHeight <= said.clientHeight)")
	b.fits()
	b.read("window.isHeld = false")
	b.awaitRefresh()
	b.says("#request-"+paid, "bad", "Your answer was not taken. Already approved, and the action has been let through.")
	if balance := r.status("payer").Balance; balance != 82*value.Dollar {
		t.Errorf("the balance is %s", balance)
	}

	b.read("window.losesReply = true")
	b.click("#request-" + lost + " [value=no]")
	b.says("#request-"+lost, "warn", "The reply to your answer was lost. Already rejected.")
	r.daysAgo.Add(-1)
	b.says("#request-"+late, "warn", "The time to answer ran out")
}

func TestADoubtAndAQuestionOutlastWhatComesAfterThem(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	r.bill("lost", "ship", "Silo", "1")
	r.bill("asks", "ask", "Silo", "1")
	r.check(r.run(host.Batch{}))
	question := "#request-" + r.request(inbox.Question).ID
	b.openInbox(r, "")
	b.sees(`"nowhere" is used if you send no_answer`)
	b.until("document.querySelector('%s [name=reply]').matches(':enabled')", question)
	b.do(chromedp.SendKeys(chromedp.CSS(question+" [name=reply]"), "Dotted `Domains`"))

	lease := r.waiting().InDoubt[0].Lease
	r.check(r.run(host.Batch{}))
	if r.waiting().InDoubt[0].Lease == lease {
		t.Fatal("the run was not tried again")
	}
	r.raise(140)
	b.until("document.title.startsWith('(142)')")
	b.until("document.querySelectorAll('article.is-in_doubt').length == 1 && !document.querySelector('.closed')")

	b.click(question + " [value=yes]")
	b.says(question, "bad", "would drop what you typed")
	b.click(question + " [value=reply]")
	b.says(question, "good", "Answered: \"Dotted `Domains`\"")
	b.click("[name=finding][value=done]")
	b.says(".is-in_doubt", "good", "Recorded as done.")
}

func TestALongInboxIsWorkedByKeysAndBackReturnsToTheCard(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	for i := range 30 {
		r.bill(fmt.Sprint("bill-", i), "pay", fmt.Sprint("Supplier ", i), "6")
	}
	r.check(r.run(host.Batch{}))
	b.openInbox(r, "?view=compact")
	current := func() string { return "#" + b.read("document.activeElement.closest('.request').id") }
	unfold := func() {
		b.press("o")
		b.until("document.querySelector('%s.unfolded fieldset:enabled')", current())
	}

	b.press("jjka") // the first a only unfolds
	first := current()
	b.pressCtrlEnter()
	b.until("document.querySelector('#cards > :first-child%s.unfolded fieldset:enabled')", first)
	b.press("a \ra\rab") // words that missed the field
	b.pressCtrlEnter()
	b.typeAfter("t", "ajar\r")
	b.pressCtrlEnter()
	b.awaitRefresh()
	if open := len(r.waiting().Approvals); open != 30 {
		t.Fatalf("stray keys have left %d requests", open)
	}
	b.press("\x1br")
	b.pressCtrlEnter()
	b.says(first, "good", "Rejected. ajar")
	b.press("j")
	unfold()
	b.press("a")
	b.pressCtrlEnter()
	b.says(current(), "good", "Approved and signed.")

	b.press(strings.Repeat("j", 20))
	unfold()
	b.typeAfter("t", "draft")
	card := current()
	link := card + " form > a"
	b.read(fmt.Sprintf("document.querySelector(%q).scrollIntoView({ block: 'center' })", link))
	top := b.read(fmt.Sprintf("document.querySelector(%q).getBoundingClientRect().top", card))
	b.read(fmt.Sprintf("document.querySelector(%q).click()", link))
	b.sees("Record bill-21")
	b.read("history.back()")
	b.until("document.activeElement.matches('%s.unfolded')", card)
	b.until("Math.abs(document.activeElement.getBoundingClientRect().top - %s) < 2", top)
	b.until("document.querySelector('%s [name=reason]').value == 'draft'", card)

	lists := func(cards int) { b.until("document.querySelectorAll('.request').length == %d", cards) }
	b.click("#view")
	lists(25)
	b.click("#later")
	lists(3)
	b.click("#earlier")
	lists(25)
	b.typeAfter("/", "supplier 29\r")
	lists(1)
}

func TestAPageThatDoesNotComeSaysWhyAndKeepsWhatWasTyped(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	reason := "#request-" + r.park("march", "Silo", "18") + " [name=reason]"
	b.visit(r.link)
	// In each page from now on, the browser's storage says what becomes of a request, so that a reload meets the same trouble.
	const troubledFetch = `
		const send = fetch;
		window.fetch = async (...request) => {
			while (sessionStorage.console === "silent") await new Promise((wake) => setTimeout(wake, 50));
			if (sessionStorage.console === "gone") throw new TypeError("refused");
			return sessionStorage.console === "failing" ? new Response("The store failed.", { status: 500 }) : send(...request);
		};`
	must(chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: troubledFetch}))
	consoleIs := func(state string) { b.read(fmt.Sprintf("sessionStorage.console = %q", state)) }
	b.visit(r.origin + "/inbox")

	b.read(fmt.Sprintf("document.querySelector(%q).value = 'too dear'", reason))
	consoleIs("failing")
	b.sees("Out of date")
	b.click("#pulse")
	b.sees("The store failed.")
	consoleIs("well")
	b.until("document.querySelector(%q)?.value == 'too dear'", reason)

	consoleIs("silent")
	b.sees("No reply")
	b.do(chromedp.Navigate(r.origin + "/inbox?kind=approval"))
	b.sees("Its database may be away")
	consoleIs("gone")
	b.sees("The console cannot be reached")
	consoleIs("well")
	b.sees("$18.00")
}
