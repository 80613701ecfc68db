package journal

import (
	"fmt"
	"testing"

	"github.com/agentl-dev/agentl/lang/value"
)

func TestASecretIsScrubbedInEverySpelling(t *testing.T) {
	var r Redactor
	for _, secret := range []string{"4111", "4111-2222-3333", "Bob", `a "b"/c`} {
		r.Hide(value.String(secret))
	}
	for i := range 2 * mostEchoes {
		r.Hide(value.String(fmt.Sprint("payee-", i, ".")))
	}
	for text, want := range map[string]string{
		"card 4111-2222-3333.":          "card [withheld].",
		`to "Bob", not Bobby`:           "to [withheld], not Bobby",
		`"a \"b\"/c"`:                   `"[withheld]"`,
		"/o/a%20%22b%22%2Fc":            "/o/[withheld]",
		"?q=a+%22b%22%2Fc":              "?q=[withheld]",
		fmt.Sprint("payee-", 2047, "."): "[withheld]",
	} {
		if got := r.Text(text); got != want {
			t.Errorf("%s is shown as %s, want %s", text, got, want)
		}
	}
}
