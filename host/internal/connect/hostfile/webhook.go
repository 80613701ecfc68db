package hostfile

import (
	"slices"

	"github.com/agentl-dev/agentl/host/internal/connect/webhook"
)

// Webhook is an [input] whose records a sender posts.
type Webhook struct {
	Sender webhook.Sender
	// Verifier holds the secret. It is nil until the file is resolved.
	Verifier *webhook.Verifier
}

func (in *Input) decodeWebhook(t *table, sender *node) {
	in.Webhook = &Webhook{Sender: webhook.Sender(t.word(sender, string(webhook.Standard)))}
	if name := string(in.Webhook.Sender); !slices.Contains(webhook.Senders(), name) {
		t.fail(sender.place, choices(name, webhook.Senders()), "`webhook` cannot be `%s`", name)
	}
	for _, key := range []string{"file", "http"} {
		if other := t.node.named[key]; other != nil {
			t.fail(other.keyPlace, "keep one", "[input] has both `%s` and `webhook`", key)
		}
	}
	if in.Repeat {
		t.fail(t.node.named["repeat"].keyPlace, "remove it", "`repeat = true` runs each record every time, and a delivery is run only once")
	}
	in.Webhook.decodeSecret(t, sender)
}

func (w *Webhook) decodeSecret(t *table, sender *node) {
	const help = `write secret = "${WEBHOOK_SECRET}", and set that variable where the agent is served`
	secret := t.take("secret")
	if secret == nil {
		t.fail(sender.keyPlace, help, "`webhook` needs a `secret`, or anybody could send records")
		return
	}
	// The host file is signed, stored and exported, and so must not hold the secret itself.
	names := variablesIn(secret.text)
	if len(names) != 1 || secret.text != "${"+names[0]+"}" {
		t.fail(secret.keyPlace, help, "`secret` must be one variable of the environment")
		return
	}
	faults := len(t.faults)
	content := t.text(secret)
	if t.lookup == nil || len(t.faults) > faults {
		return
	}
	t.file.secrets.Add(content, variableOrigin(names[0]))
	verifier, err := webhook.NewVerifier(w.Sender, content)
	if err != nil {
		t.fail(secret.place, "", "%s: %v", names[0], err)
		return
	}
	for _, spelling := range verifier.Spellings() {
		t.file.secrets.Add(spelling, variableOrigin(names[0]))
	}
	w.Verifier = verifier
}
