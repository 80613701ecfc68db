//go:build integration

package console_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/agentl-dev/agentl/host/dev/viz"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
)

func (b *browser) lacks(text string) {
	b.t.Helper()
	b.until("!document.body.innerText.includes(%q)", text)
}

func TestAnOwnerChoosesAPeriodDownloadsItAndSeesAnEdit(t *testing.T) {
	r, b, downloads := newRig(t, ""), newBrowser(t), t.TempDir()
	r.pay("a", "=Silo Storage", "2")
	r.daysAgo.Store(0)
	r.pay("b", "Dotted Domains", "3")
	b.visit(r.link)
	b.visit(r.origin + spending)
	b.sees("$5.00")
	b.read(`document.querySelector("[name=to]").value = "2027-03-01"`)
	b.click("form.period button")
	b.until(`document.getElementById("paid").innerText == "$2.00"`)

	must(chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior,
		cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads}))
	b.click("#csv")
	var saved []byte
	for deadline := time.Now().Add(time.Minute); len(saved) == 0 && time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		saved, _ = os.ReadFile(filepath.Join(downloads, "payer-spending.csv"))
	}
	if text := string(saved); !strings.Contains(text, "paid,-2.00,'=Silo Storage,N-a") || strings.Contains(text, "Dotted") {
		t.Errorf("the browser saved %q", text)
	}

	r.edit(`UPDATE treasury_ledger SET party = 'Mallory' WHERE reference = 'N-a'`)
	b.visit(r.origin + spending)
	b.sees("The ledger does not match the audit chain")
	b.lacks("Mallory")
	b.click("#spending .banner a")
	b.until(`document.querySelector(".records details[open]")?.innerText.includes("Silo Storage")`)
}

func TestABrokenChainIsWarnedOfUntilItVerifies(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	for _, key := range strings.Split("abcdefghijkl", "") { // the first decision is not on the chain's first page
		r.pay(key, "Silo Storage", "1")
	}
	const first = ` WHERE number = (SELECT MIN(number) FROM audit_records WHERE kind = 'decision')`
	r.edit(`UPDATE audit_records SET time = time + 1` + first)
	b.visit(r.link)
	b.visit(r.origin + "/agents/payer/chain")
	b.click(".verify button")
	b.sees("the chain is broken")

	r.restart()
	b.visit(r.link)
	b.sees("Its audit chain failed verification")
	b.visit(r.origin + "/agents/payer/chain")
	b.sees("failed verification")
	b.lacks("matches")
	b.click("#alarms a")
	b.until(`document.querySelector(".records li:first-child")?.matches(".damaged")`)

	r.edit(`UPDATE audit_records SET time = time - 1` + first)
	b.click(".verify button")
	b.sees("Sound")
	b.visit(r.origin + "/agents/payer/chain")
	b.sees("matches")
	b.lacks("failed verification")
}

func TestAFailedKillCommandIsWarnedOfAndTriedAgain(t *testing.T) {
	r, b := newRig(t, ""), newBrowser(t)
	r.write("payer.host.toml", payerHost+"[kill]\ncommand = [\"test\", \"-e\", \"mended\"]\n")
	path := filepath.Join(r.dir, "payer.agent")
	must(layers.Sign(t.Context(), r.store, r.key, "", path, must(project.Load(path)), hostfile.Provided{Tools: []string{"ship"}}))
	b.visit(r.link)
	b.visit(r.origin + "/agents/payer/kill")
	b.do(chromedp.SendKeys(chromedp.CSS("[name=confirm]"), "payer"))
	b.click(".confirm button")
	b.until(`document.querySelector("output.bad")?.innerText.includes("command failed")`)

	r.restart()
	b.visit(r.link)
	b.sees("Its [kill] command failed")
	b.click("a.agent")
	b.click("#alarms a")
	r.write("mended", "")
	b.click("#retry button")
	b.sees("no longer fails")
	b.visit(r.origin + spending)
	b.lacks("command failed")
}

// The picture of `agentl viz` is tried here, where there is a browser.
func TestPointingAtACardLeavesItsPathsLit(t *testing.T) {
	var page bytes.Buffer
	if err := viz.Write(&page, must(project.Load("../../examples/on_call.agent")), "html"); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "picture.html")
	if err := os.WriteFile(path, page.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	b := newBrowser(t)
	b.do(chromedp.Navigate("file://" + path))
	b.click("#card0-2 rect") // service.heartbeat, which only the hypothesis reads
	const lit = `[...document.querySelectorAll(".card")]
		.filter(c => getComputedStyle(c).opacity == 1).map(c => c.querySelector(".title").textContent)`
	b.until(lit + `.join() == "service.heartbeat,crashed,restart_worker,restart_worker"`)
}
