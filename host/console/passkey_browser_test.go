//go:build integration

package console_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/agentl-dev/agentl/host"
)

// newPhone is a narrow browser with an authenticator of its own, which verifies its user whenever it is asked.
func newPhone(t *testing.T) *browser {
	b := newBrowser(t)
	b.do(chromedp.EmulateViewport(360, 740))
	must(chromedp.Call(b.ctx, webauthn.Enable, webauthn.EnableParams{}))
	options := &webauthn.VirtualAuthenticatorOptions{
		Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
		HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
	}
	must(chromedp.Call(b.ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: options}))
	return b
}

func (b *browser) fits() {
	b.t.Helper()
	if b.read("document.documentElement.scrollWidth > innerWidth") == "true" {
		b.t.Errorf("%s is wider than a phone", b.read("location.pathname"))
	}
}

// enrol follows a link, and returns the fingerprint that the page then shows.
func (b *browser) enrol(link string) string {
	b.t.Helper()
	b.do(chromedp.Navigate(link))
	b.sees("You are invited")
	b.fits()
	b.click("#create")
	b.sees("Your passkey is made")
	b.fits()
	return b.read("document.getElementById('fingerprint').innerText")
}

func (b *browser) signIn(address string) {
	b.t.Helper()
	b.do(chromedp.Navigate(address))
	b.sees("This console is locked")
	b.fits()
	b.click("#sign-in")
}

// attempt runs the body of an async function with the console's own module, and returns its result or the words of its failure.
func (b *browser) attempt(body string) string {
	b.t.Helper()
	b.read(fmt.Sprintf(`(window.result = null, import("/assets/passkey.js").then(async ({ step, vote, explain }) => {
		const token = localStorage.getItem("token");
		window.result = await (async () => { %s })().catch(explain);
	}))`, body))
	b.until("window.result")
	return b.read("window.result")
}

func TestTwoPeopleEnrolAndApproveARefundInChromium(t *testing.T) {
	r := newGroupRig(t)
	march, april := r.parkJob("march", "refund", "Silo Storage", "2"), r.parkJob("april", "refund", "Dotted Domains", "3")
	card, linkToCard := "#request-"+march, r.site()+"/inbox#request-"+march
	approve := fmt.Sprintf(`return vote("/requests/%s", { word: "yes" }, token)`, march)
	join := func(group, name string) *browser {
		phone, link := newPhone(t), r.invite(group, name)
		fingerprint := phone.enrol(link)
		phone.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
		phone.sees("this link has been used already")
		phone.signIn(linkToCard)
		phone.sees("the owner has still to confirm it")
		must(r.owner().ConfirmApprover(t.Context(), "payer", group, name, fingerprint))
		phone.click("#sign-in")
		phone.sees("You are signed in as " + name)
		phone.fits()
		return phone
	}

	ann := join("leads", "ann")
	ann.until("document.querySelector('%s.linked')", card)
	ann.click(card + " [value=yes]")
	ann.sees("still needs 1 more of leads")
	wantText(t, ann.attempt(approve), "ann has approved request "+march+" already")

	// Somebody of another group, who then joins the leads and is removed from both.
	fay := join("finance", "fay")
	fay.sees("The request in your link is not among these")
	wantText(t, fay.attempt(approve), "none of your groups")
	r.invite("leads", "fay")
	fay.sees("Silo Storage")
	for _, group := range []string{"leads", "finance"} {
		must(r.owner().RemoveApprover(t.Context(), "payer", group, "fay"))
	}
	wantText(t, fay.attempt(approve), "no longer signed in")
	fay.sees("This console is locked")
	fay.click("#sign-in")
	fay.sees("this passkey is no approver's")

	// The authenticator signs for April, and the page sends that as its vote on March.
	bob := join("leads", "bob")
	wantText(t, bob.attempt(fmt.Sprintf(`
		const other = await step("/requests/%s/ballot", { word: "yes" }, token);
		const challenge = Uint8Array.from(atob(other.challenge.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
		const signed = await navigator.credentials.get({ publicKey: { challenge, userVerification: "required" } });
		navigator.credentials.get = async () => (delete navigator.credentials.get, signed);
		%s`, april, approve)), "not for this vote on this action")
	r.check(r.run(host.Batch{}))
	if spent := r.status("payer").Balance.String(); spent != "$100.00" {
		t.Fatalf("on one vote the balance fell to %s", spent)
	}

	bob.click(card + " [value=yes]")
	bob.sees("Approved and signed.")
	bob.do(chromedp.SendKeys(chromedp.CSS("#request-"+april+" [name=reason]"), "paid last week\r")) // Enter must not approve
	bob.click("#request-" + april + " [value=no]")
	bob.sees("Rejected.")
	bob.click("#sign-out")
	bob.sees("This console is locked")
	r.demandPaidOnce(3)
}

func TestTheOwnersCardFollowsTheVotes(t *testing.T) {
	r, b := newRig(t, groupRules), newBrowser(t)
	ann, id := r.member("leads", "ann"), r.park("march", "Silo Storage", "2")
	b.visit(r.link)
	b.visit(r.origin + "/inbox")
	b.sees("2 of leads: nobody has approved")
	if b.read("document.querySelector('[value=yes]')") != "null" {
		t.Error("the card offers an approval that would count for nothing")
	}
	must(r.owner().AddApprover(t.Context(), "payer", "leads", "boss", r.key.Public()))
	ann.vote(id, yes)
	b.until("(document.getElementById('pulse').click(), document.body.innerText.includes('approved by ann; waits for 1 of boss'))")
	b.visit(r.origin + "/inbox")
	b.click("[value=yes]")
	b.sees("Approved and signed.")
	r.demandPaidOnce(2)
}
