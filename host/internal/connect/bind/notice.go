package bind

import (
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/lang/value"
)

// This file words a notice. Chat services render `text` and `blocks` with links and mentions,
// so those hold only the owner's own names and an amount that agentl has spelled.

// body is what the hook is sent. Console is the console's address, or empty.
func (n Notice) body(console string) value.Value {
	var link string
	if console != "" {
		link = console + "/inbox#request-" + n.ID
	}
	var fields []value.Field
	for _, field := range [][2]string{
		{"text", n.text(link)}, {"agent", n.Agent}, {"id", n.ID}, {"tool", n.Tool}, {"amount", n.Amount},
		{"needs", n.Needs}, {"link", link}, {"message", n.Message},
	} {
		if field[1] != "" {
			fields = append(fields, textField(field[0], field[1]))
		}
	}
	if n.Args.Defined() {
		fields = append(fields, value.Field{Name: "args", Value: n.Args})
	}
	reasons := make([]value.Value, len(n.Reasons))
	for i, reason := range n.Reasons {
		reasons[i] = value.String(reason)
	}
	fields = append(fields, value.Field{Name: "reasons", Value: value.List(reasons...)}, value.Field{Name: "blocks", Value: n.blocks(link)})
	return value.Record(fields...)
}

func (n Notice) headline() string {
	if n.Tool == "" {
		return n.Agent + " has left a message"
	}
	headline := n.Agent + " asks to call " + n.Tool
	if n.Amount != "" {
		headline += " for " + n.Amount
	}
	if n.Needs != "" {
		headline += ", which needs " + n.Needs
	}
	return headline
}

// advice says how to answer from a terminal.
func (n Notice) advice() string {
	switch {
	case n.Tool == "":
		return "see `agentl approvals`"
	case n.Needs != "":
		return fmt.Sprintf("see `agentl approvals`, then `agentl approve %s --key FILE`", n.ID)
	}
	return fmt.Sprintf("see `agentl approvals`, then `agentl approve %s`", n.ID)
}

// text is for a service that knows no blocks. Slack shows it only in a notification.
func (n Notice) text(link string) string {
	text := strings.ReplaceAll(n.headline(), "@", "@\u200b") + "; " + n.advice()
	if link != "" {
		text += ", or open " + link
	}
	return escapeForSlack(text)
}

// blocks are what Slack shows. Its marks of emphasis, such as the `_` in a tool's name, have no escape, and are none in `plain_text`.
func (n Notice) blocks(link string) value.Value {
	noEmoji := value.Field{Name: "emoji", Value: value.Bool(false)}
	plain := value.Record(textField("type", "plain_text"), textField("text", n.headline()), noEmoji)
	next := n.advice()
	if link != "" {
		next = "<" + escapeForSlack(link) + "|Open the request>, or " + next
	}
	return value.List(section(plain), section(value.Record(textField("type", "mrkdwn"), textField("text", next))))
}

func section(text value.Value) value.Value {
	return value.Record(textField("type", "section"), value.Field{Name: "text", Value: text})
}

func textField(name, text string) value.Field {
	return value.Field{Name: name, Value: value.String(text)}
}

func escapeForSlack(text string) string {
	return strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
}
