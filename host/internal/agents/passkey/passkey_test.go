package passkey_test

import (
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/host/internal/agents/passkey"
	"github.com/agentl-dev/agentl/host/internal/agents/passkey/passkeytest"
)

var (
	site      = passkey.Site{RPID: "desk.example", Origin: "https://desk.example"}
	challenge = passkey.ChallengeFor([]byte("refund $600"))
)

func enrolled(t testing.TB) (*passkeytest.Device, passkey.Key) {
	device := passkeytest.New(site)
	key, err := site.Accept(challenge, device.Create(challenge))
	if err != nil {
		t.Fatal(err)
	}
	return device, key
}

func TestAPasskeyMustVerifyItsUserOnItsOwnSite(t *testing.T) {
	for name, spoil := range map[string]func(*passkeytest.Device){
		"the user is not verified": func(d *passkeytest.Device) { d.Flags = passkeytest.UserPresent },
		"the user is not present":  func(d *passkeytest.Device) { d.Flags = passkeytest.UserVerified },
		"another relying party":    func(d *passkeytest.Device) { d.Site.RPID = "other.example" },
		"another port":             func(d *passkeytest.Device) { d.Site.Origin = "https://desk.example:8443" },
		"a name below the site's":  func(d *passkeytest.Device) { d.Site.Origin = "https://shop.desk.example" },
		"plain http":               func(d *passkeytest.Device) { d.Site.Origin = "http://desk.example" },
	} {
		device, key := enrolled(t)
		if err := key.Verify(challenge, device.Sign(challenge)); err != nil {
			t.Fatal(err)
		}
		spoil(device)
		if key.Verify(challenge, device.Sign(challenge)) == nil {
			t.Errorf("%s, and the signature holds", name)
		}
		if _, err := site.Accept(challenge, device.Create(challenge)); err == nil {
			t.Errorf("%s, and the passkey is accepted", name)
		}
	}
}

func TestASignatureHoldsForOneKeyAndOneText(t *testing.T) {
	device, key := enrolled(t)
	_, otherKey := enrolled(t)
	other := passkey.ChallengeFor([]byte("refund $6000"))
	if key.Verify(other, device.Sign(challenge)) == nil || otherKey.Verify(challenge, device.Sign(challenge)) == nil {
		t.Error("a signature holds for another text or another key")
	}
	if _, err := site.Accept(other, device.Create(challenge)); err == nil {
		t.Error("a passkey that answers another challenge is accepted")
	}
	if key.Fingerprint() == otherKey.Fingerprint() {
		t.Error("two keys have one fingerprint")
	}
}

func FuzzOnlyWhatWasSignedHolds(f *testing.F) {
	device, key := enrolled(f)
	good := device.Sign(challenge)
	data, clientData := string(good.AuthenticatorData.Decode()), string(good.ClientData.Decode())
	f.Add(data, clientData)
	f.Add(data[:36]+"\x01", clientData)
	f.Add(data, clientData+" ")
	f.Add("", "")
	f.Fuzz(func(t *testing.T, givenData, givenClientData string) {
		given := good
		given.AuthenticatorData, given.ClientData = passkey.Encode([]byte(givenData)), passkey.Encode([]byte(givenClientData))
		if holds := key.Verify(challenge, given) == nil; holds != (given == good) {
			t.Errorf("holds is %t for %q and %q", holds, givenData, givenClientData)
		}
	})
}

func TestSiteAt(t *testing.T) {
	for address, want := range map[string]string{
		"https://Desk.Example:443/":   "desk.example https://desk.example",
		"https://desk.example:8443":   "desk.example https://desk.example:8443",
		"http://localhost:8470":       "localhost http://localhost:8470",
		"http://127.0.0.1:8470":       "is an IP address",
		"https://[::1]":               "is an IP address",
		"http://desk.example":         "only over https",
		"desk.example":                "is no address",
		"https://desk.example/agentl": "a host name to itself",
		"https://ann@desk.example":    "a host name to itself",
		"https://desk.example:99999":  "has no port",
		"https://bücher.example":      "with xn--",
	} {
		found, err := passkey.SiteAt(address)
		if err == nil && found.RPID+" "+found.Origin != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v and %v, and should give %q", address, found, err, want)
		}
	}
}
