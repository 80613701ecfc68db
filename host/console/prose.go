package console

import (
	"fmt"
	"html/template"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
)

// prose shows a message of agentl's own, such as a reason or an error, with what stands between backticks as code.
// It is not for a user's value, whose backticks are part of it.
func prose(message any) template.HTML {
	var markup strings.Builder
	for _, phrase := range journal.Phrases(fmt.Sprint(message)) {
		text := template.HTMLEscapeString(phrase.Text)
		if phrase.IsCode {
			text = "<code>" + text + "</code>"
		}
		markup.WriteString(text)
	}
	return template.HTML(markup.String())
}
