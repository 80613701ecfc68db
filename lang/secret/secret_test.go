package secret

import (
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/agentl-dev/agentl/lang/value"
)

func setOf(texts ...string) *Set {
	var s Set
	for _, text := range texts {
		s.Add(text, Origin{Name: "the secret"})
	}
	return &s
}

func TestAMessageLosesOnlyItsSecrets(t *testing.T) {
	s := setOf("4111", "4111-2222-3333", "Bob", `a "b"/c`, "王小明", "-")
	s.AddValue(value.Amount(7*value.Dollar+50*value.Cent), Origin{})
	s.Add("shop.example", Origin{StandIn: "${SHOP}", OnlyInMessages: true})
	for i := range 5000 {
		s.Add(fmt.Sprint("payee-", i, "."), Origin{})
	}
	for message, want := range map[string]string{
		"card 4111-2222-3333.":        "card [withheld].",
		"card 4111 2222 3333.":        "card [withheld].",
		`to Bob, not Bobby or 24111`:  "to [withheld], not Bobby or 24111",
		`"x\nBob"`:                    `"x\n[withheld]"`,
		`"a \"b\"/c"`:                 `"[withheld]"`,
		"/o/a%20%22b%22%2Fc":          "/o/[withheld]",
		"?q=a+%22b%22%2Fc&r=1":        "?q=[withheld]&r=1",
		"请联系王小明先生":                    "请联系[withheld]先生",
		"$7.50, 7.5, 750 - not 7.55":  "[withheld], [withheld], [withheld] - not 7.55",
		"payee-2500. at shop.example": "[withheld] at ${SHOP}",
	} {
		if got := s.Hide(message); got != want {
			t.Errorf("%s is shown as %s, want %s", message, got, want)
		}
	}
}

func TestAFieldIsWithheldWhole(t *testing.T) {
	s := setOf("4111222233334444")
	s.Add("shop.example", Origin{OnlyInMessages: true})
	data, err := value.ParseJSON([]byte(
		`{"note":"charged 4111222233334444","cards":{"4111222233334444":{"due":1},"other":2},"n":[4111222233334444,"shop.example"]}`))
	if err != nil {
		t.Fatal(err)
	}
	const want = `{"note":"[withheld]","cards":{"[withheld] 1":"[withheld]","other":2},"n":["[withheld]","shop.example"]}`
	if got := string(value.AppendJSON(nil, s.Redact(data))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if !s.IsEcho(data.Field("note")) || s.IsEcho(value.String("shop.example")) {
		t.Error("an echo is not told from other data")
	}
}

func TestACardNumberIsFoundHoweverItIsSpaced(t *testing.T) {
	groups := []string{"4111", "2222", "3333", "4444"}
	gaps := []string{"", " ", "-", "\u00a0", "\u202f", "\u2011", " \u2013 ", "\u200b", "\u3000"}
	for _, written := range gaps {
		s := setOf(strings.Join(groups, written))
		for _, repeated := range gaps {
			got := s.Hide("reçu «" + strings.Join(groups, repeated) + "» payé")
			if got != "reçu «[withheld]» payé" {
				t.Errorf("written with %q and repeated with %q: got %q", written, repeated, got)
			}
		}
	}
}

func TestOnlyAPlainWordMustKeepItsLetterCase(t *testing.T) {
	s := setOf("DE89 3704 00AB", "Zoë Οδός", "ann@Example.org", "x7Q", "correcthorsebattery", "PLATFORM", "OR")
	for message, want := range map[string]string{
		"İ \xff de89370400ab.":   "İ \xff [withheld].",
		"to ZOË ΟΔΌΣ":            "to [withheld]",
		"?to=ANN%40EXAMPLE.ORG":  "?to=[withheld]",
		"X7q, not X7qq":          "[withheld], not X7qq",
		"CorrectHorseBattery":    "[withheld]",
		"PLATFORM OR a platform": "[withheld] [withheld] a platform",
		"this or that":           "this or that",
	} {
		if got := s.Hide(message); got != want {
			t.Errorf("%s is shown as %s, want %s", message, got, want)
		}
	}
}

func eachOf[T any](items []T, format string) string {
	var text strings.Builder
	for _, item := range items {
		fmt.Fprintf(&text, format, item)
	}
	return text.String()
}

var escapes = []func(string) string{
	url.QueryEscape, url.PathEscape, html.EscapeString, strconv.Quote, strconv.QuoteToASCII,
	func(text string) string {
		quoted, _ := json.Marshal(text)
		return strings.ReplaceAll(string(quoted), "/", `\/`)
	},
	func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` },
	func(text string) string { return eachOf([]byte(text), "%%%02x") },
	func(text string) string { return eachOf([]byte(text), `\x%02x`) },
	func(text string) string { return eachOf(utf16.Encode([]rune(text)), `\u%04X`) },
	func(text string) string { return eachOf([]rune(text), "&#%d;") },
}

func TestASecretIsFoundUnderAnyNestingOfEscapes(t *testing.T) {
	pieces := []string{
		"a", "Z", "7", "x9", " ", `"`, "'", `\`, `\n`, "\n", "%", "%41", "+", "&", "&amp;", "/", "é", "字", "😀", "<", "pass",
	}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		planted := "k"
		for range 1 + random.IntN(1<<random.IntN(8)) {
			planted += pieces[random.IntN(len(pieces))]
		}
		planted += "q"

		text := "it is " + planted + " or so"
		switch encoding := random.IntN(8); {
		case isShort(planted):
		case encoding == 0:
			text = base64.StdEncoding.EncodeToString([]byte(text[random.IntN(3):]))
		case encoding == 1:
			text = hex.EncodeToString([]byte(text))
		}
		for range random.IntN(4) {
			text = escapes[random.IntN(len(escapes))](text)
		}

		s := setOf(planted)
		if _, found := s.Find(text); !found {
			t.Fatalf("seed %d: %q is not found in %.300q", seed, planted, text)
		}
		if _, found := s.Find(s.Hide(text)); found {
			t.Fatalf("seed %d: %q is left in %.300q", seed, planted, s.Hide(text))
		}
	}
}

func TestALongSecretThatRepeatsItselfIsHiddenWhole(t *testing.T) {
	planted := strings.Repeat("x", 1<<20)
	if got := setOf(planted).Hide("<" + planted + ">"); got != "<"+Withheld+">" {
		t.Errorf("got %.100s", got)
	}
}

func FuzzHide(f *testing.F) {
	f.Add("4111-2222-3333", `a %22\ud83d\ude00 &amp; \x4`)
	f.Fuzz(func(t *testing.T, planted, around string) {
		if !utf8.ValidString(planted) || isShort(lettersAndDigits(planted)) || strings.Contains(Withheld, lettersAndDigits(planted)) {
			setOf(planted).Hide(around) // it must not panic
			return
		}
		if shown := setOf(planted).Hide(around + planted + around); !strings.Contains(shown, Withheld) {
			t.Errorf("%q is shown as %q", planted, shown)
		}
	})
}
