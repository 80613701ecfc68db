package input

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// expect holds a reading to a text that it must contain. Only one that starts with ! may be, and must be, in an error.
func expect(t *testing.T, content, got, want string) {
	t.Helper()
	part, fails := strings.CutPrefix(want, "!")
	if !strings.Contains(got, part) || fails != (strings.Contains(got, ", line ") || strings.HasPrefix(got, "refused")) {
		t.Errorf("%q gives\n%s\nwant %s", content, got, want)
	}
}

func zoneNamed(t testing.TB, name string) *time.Location {
	zone, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return zone
}

func TestTimesOfExports(t *testing.T) {
	type keys = hostfile.Conventions
	chicago := zoneNamed(t, "America/Chicago")
	short := func(order hostfile.DateOrder) keys { return keys{ShortYearsFrom: 1970, Dates: order} }
	for _, c := range []struct {
		heading, cell string
		keys          keys
		want          string
	}{
		{"Made (UTC)", "2027-01-31 09:30:00", keys{Timezone: chicago}, `"2027-01-31T09:30:00Z"`},
		{"Made (UTC)", "2027-01-31 00:00", keys{}, `"2027-01-31T00:00Z"`},
		{"Made (UTC)", "2027-01-31", keys{}, `"2027-01-31"`},
		{"Made (UTC)", "2027-01-31T09:30+01:00", keys{}, `"2027-01-31T09:30+01:00"`},
		{"made_utc", "1/31/2027 9:30", keys{}, `"2027-01-31T09:30Z"`},
		{"MadeDateUTC", "2027-01-31T09:30", keys{}, `"2027-01-31T09:30Z"`},
		{"Made (GMT+5:30)", "2027-01-31 09:30", keys{}, `"2027-01-31T09:30+05:30"`},
		{"Made (UTC-08:00)", "2027-01-31 09:30", keys{}, `"2027-01-31T09:30-08:00"`},
		{"Made (Europe/Paris)", "2027-07-31 09:30", keys{}, `"2027-07-31T09:30+02:00"`},
		{"Made (CT)", "2027-07-31 09:30", keys{Timezone: chicago}, `"2027-07-31T09:30-05:00"`},
		{"Made (Etc/GMT+5)", "2027-07-31 09:30", keys{}, `"2027-07-31T09:30-05:00"`},
		{"Made (US/Eastern)", "2027-07-31 09:30", keys{}, `"2027-07-31T09:30-04:00"`},
		{"Made (Z)", "2027-07-31 09:30", keys{}, `"2027-07-31T09:30Z"`},
		{"Made (Pacific Time)", "2027-07-31 09:30", keys{}, "!add the zone to [input]"},
		{"Made (SGT)", "2027-07-31 09:30", keys{}, "!add the zone to [input]"},
		{"Made (CT)", "2027-07-31 09:30", keys{}, "!add the zone to [input]"},
		{"Date/Time of outcome", "2027-01-31 09:30", keys{}, `"2027-01-31T09:30"`},
		{"at", "2027-01-31 09:30 CST", keys{Timezone: chicago}, `"2027-01-31T09:30-06:00"`},
		{"at", "2027-11-07 01:30 CDT", keys{Timezone: chicago}, `"2027-11-07T01:30-05:00"`},
		{"at", "2027-11-07 01:30 CST", keys{Timezone: chicago}, `"2027-11-07T01:30-06:00"`},
		{"at", "2027-07-31 09:30 CST", keys{Timezone: chicago}, "!is not in at that time"},
		{"at", "2027-01-31 9:30 PM PST", keys{}, "!ends in the zone PST"},
		{"at", "2027-01-31 9:30 AEST", keys{}, "!ends in the zone AEST"},
		{"at", "2027-01-31 9:30 GMT-5", keys{}, `"2027-01-31T09:30-05"`},
		{"at", "Sun Jan 31 2027 09:30:00 GMT-0500 (Eastern Standard Time)", keys{}, `"2027-01-31T09:30:00-0500"`},
		{"at", "Sun Jan 31 09:30:00 UTC 2027", keys{}, "!a time or a zone in an unknown form"},
		{"at", "0000-00-00", keys{}, "!a day, a month and a year"},
		{"at", "2027年1月31日", keys{}, `"2027-01-31"`},
		{"at", "２０２７年１月３１日(日) 9:30", keys{}, `"2027-01-31T09:30"`},
		{"at", "31 janv. 2027", keys{}, "!no English month"},
		{"at", "January 2027", keys{}, "!a day, a month and a year"},
		{"at", "2027年1月", keys{}, "!"},
		{"at", "1/31/27", keys{Dates: hostfile.MonthFirst}, "!add short_years_from"},
		{"at", "1/31/27", short(hostfile.MonthFirst), `"2027-01-31"`},
		{"at", "31.01.70", short(hostfile.DayFirst), `"1970-01-31"`},
		{"at", "27/01/31", short(hostfile.YearFirst), `"2027-01-31"`},
		{"at", "27/01/31", short(""), "!the year may come first"},
		{"at", "31-Jan-69", short(""), `"2069-01-31"`},
		{"at", "1801387800", keys{}, `!add unix_time = "seconds"`},
		{"at", "1801387800", keys{UnixTime: hostfile.Seconds, Timezone: chicago}, `"2027-01-31T09:30:00Z"`},
		{"at", "1801387800250", keys{UnixTime: hostfile.Milliseconds}, `"2027-01-31T09:30:00.25Z"`},
		{"at", "1801387800250", keys{UnixTime: hostfile.Seconds}, "!in milliseconds"},
		{"at", "20270131093000", keys{UnixTime: hostfile.Milliseconds}, "!no date"},
		{"at", "20270131", keys{UnixTime: hostfile.Seconds}, `"2027-01-31"`},
		{"at", "46418.5", keys{UnixTime: hostfile.Seconds}, "!spreadsheet"},
		{"at", "1.80139E+12", keys{UnixTime: hostfile.Milliseconds}, "!shortened"},
	} {
		layout := Layout{Columns: []Column{{Name: c.heading, Date: true}}, Conventions: c.keys}
		table := fmt.Sprintf("%s;more\n%s;x\n", c.heading, c.cell)
		expect(t, table, readAll(t, "a.csv", table, layout), c.want)
		object := fmt.Sprintf("{%q: %q}", c.heading, c.cell)
		if isCount(c.cell) && !hasExponent(c.cell) {
			object = fmt.Sprintf("{%q: %s}", c.heading, c.cell)
		}
		expect(t, object, readAll(t, "a.jsonl", object, layout), c.want)
	}
}

// A run that read the time without its zone must still be found by it.
func TestAZonedTimeIsItsInstantAndEqualsItsWallClock(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		zone := zoneNamed(t, rapid.SampledFrom([]string{"America/New_York", "Australia/Lord_Howe", "UTC"}).Draw(r, "zone"))
		halfHours := time.Duration(rapid.IntRange(0, 366*48).Draw(r, "time"))
		wall := value.String(time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC).Add(halfHours * 30 * time.Minute).Format(time.DateTime))
		cells := cellReader{layout: Layout{Conventions: hostfile.Conventions{Timezone: zone}}, zones: make([]headingZone, 1)}
		zoned, err := cells.date(0, wall.Str())
		want, _ := wall.Time(zone)
		got, _ := zoned.Time(time.UTC)
		if err != nil || !got.Equal(want) || !value.Equal(wall, zoned) {
			r.Fatalf("%s in %s gives %s, %v", wall, zone, zoned, err)
		}
	})
}

func TestEncodings(t *testing.T) {
	western := hostfile.Conventions{Encoding: charmap.Windows1252}
	for _, c := range []struct {
		name, content string
		keys          hostfile.Conventions
		want          string
	}{
		{"a.csv", "caf\xe9\n\x80 5\n", western, `{"café":"€ 5"}`},
		{"a.csv", "\ufeffcafé\n€ 5\n", western, `{"café":"€ 5"}`},
		{"a.jsonl", "{\"caf\xe9\":\"\x80 5\"}", western, `{"café":"€ 5"}`},
		{"a.csv", "café\n€ 5\n", western, "!the file is UTF-8"},
		{"a.jsonl", `{"café": 1}`, hostfile.Conventions{Encoding: japanese.ShiftJIS}, "!the file is UTF-8"},
		{"a.jsonl", "{\"caf\\u00e9\":\"JOS\xc9\x92S\"}", western, `{"café":"JOSÉ’S"}`},
		{"a.csv", "caf\xe9\nx\n", hostfile.Conventions{}, `!encoding = "windows-1252"`},
		{"a.jsonl", "{\"caf\xe9\":1}", hostfile.Conventions{}, `!encoding = "windows-1252"`},
		{"a.jsonl", "{\"a\":\"\x81\"}", hostfile.Conventions{Encoding: japanese.ShiftJIS}, "!not in the `encoding`"},
	} {
		expect(t, c.content, readAll(t, c.name, c.content, Layout{Columns: []Column{{Name: "café"}}, Conventions: c.keys}), c.want)
	}
}

var payments = Layout{
	Columns: []Column{
		{Name: "payee", Type: value.TypeString}, {Name: "amount", Type: value.TypeMoney}, {Name: "bill", Type: value.TypeString},
	},
	usage: Usage{amounts: []string{"amount"}, references: []string{"bill"}, passed: []string{"bill", "payee"}},
}

func TestRowsOfTotals(t *testing.T) {
	const above = "payee,amount,bill,memo,currency\nElm Tools,,,,\nAsh Hire,4.00,A-1,drill,USD\n"
	for row, isTotal := range map[string]bool{
		"Total for Oak Ltd,4.00,,,":      true,
		"Oak Ltd Total,\"$1,204.00\",,,": true,
		"Total Oak Ltd,4.00,,,":          true,
		"Total Elm Tools,4.00,1,1,USD":   true,
		"Ash Hire Total,4.00,1,,":        true,
		"Ash Hire Ergebnis,4.00,,,USD":   true,
		"Subtotal Oak,4.00,,,":           true,
		"TOTAL DUE:,4.00,,,":             true,
		",4.00,Oak Ltd Total,,":          true,
		"Total for Oak,4.00,, $-   ,":    true,
		"Oak Total,4.00,N/A,#DIV/0!,":    true,
		"Oak Total,4.00,—,€3.50,":        true,
		"Total for Oak,4.00,,12:30,":     true,
		"Oak (Total),4.00,,,":            true,
		"Vendor Total: Oak,4.00,,,":      true,
		"Grand Totals (3 records),4,,,":  true,
		"Sub Total Oak,4.00,,,":          true,
		"Ash Hire Average,4.00,,,":       true,
		"Ash Hire Итог,4.00,,,":          true,
		"Test Result,4.00,,,":            false,
		"Wrong total: see mail,4.00,,,":  false,
		"Total Wine,4.00,1001,,":         false,
		"Total Wine,4.00,,cork,":         false,
		"Garage Total,4.00,1001,,":       false,
		"Total for Pets,4.00,B-2,,":      false,
		"Dim Sum,4.00,,drill,":           false,
		"Totally Tiles,4.00,,,":          false,
		"Oak Ltd,4.00,,Total,":           false,
	} {
		if got := readAll(t, "a.csv", above+row+"\n", payments); strings.Contains(got, "row of totals") != isTotal {
			t.Errorf("%s gives\n%s", row, got)
		}
	}
}

func TestATotalInATableOfTwoColumns(t *testing.T) {
	for row, isTotal := range map[string]bool{
		"Ash Hire Total,4": true, "Total Ash Hire,4": true, "ash hire total,4": true,
		"Total Wine,4": false, "Dim Sum,4": false, "Wrong total,4": false,
	} {
		got := readAll(t, "a.csv", "payee,amount\nAsh Hire,4\n"+row, Layout{KeepOthers: true})
		if strings.Contains(got, "totals") != isTotal {
			t.Errorf("%s gives\n%s", row, got)
		}
	}
}

func TestTotalsBesideColumnsThatAreNotRead(t *testing.T) {
	layout := Layout{Columns: payments.Columns[:2]}
	for row, want := range map[string]string{
		"USD,Total,4.00,":        "!row of totals",
		"USD,Cafe Total,4.00,":   "!row of totals",
		"USD,Cafe Total,4.00,18": "Cafe Total",
	} {
		expect(t, row, readAll(t, "a.csv", "currency,payee,amount,Invoice No.\nUSD,Oak,4.00,17\n"+row, layout), want)
	}
}

func TestTotalsThatRepeatOtherCells(t *testing.T) {
	const above = "line,day,payee,amount,bill\n1,2027-01-31,Oak,4.00,A-1\n"
	for row, want := range map[string]string{
		"2,2027-01-31,Total for Oak,4.00,":  "!row of totals",
		"2,,Oak Total,4.00,":                "!row of totals",
		"2,2027-01-31,Oak Total,4.00,A-2":   "Oak Total",
		"2,2027-01-31,Total Oak Care,4.00,": "Total Oak Care",
	} {
		expect(t, row, readAll(t, "a.csv", above+row, payments), want)
	}
}

func TestCellsThatAreWrittenForASpreadsheet(t *testing.T) {
	for row, want := range map[string]string{
		`Oak,1,="0042"`:     `"bill":"0042"`,
		`Oak,1,"=""0042"""`: `"bill":"0042"`,
		`Oak,1,="a"&"b"`:    `"bill":"=\"a\"&\"b\""`,
		`Oak, $-   ,B`:      `"amount":"0.00"`,
	} {
		expect(t, row, readAll(t, "a.csv", "payee,amount,bill\n"+row, payments), want)
	}
}

func TestTheLinesOfAnOrderHaveItsCurrency(t *testing.T) {
	const orders = "bill,payee,currency,amount\n#1,Ann,JPY,3\n#1,Ann,,4\n#2,Bo,,5\n#3,Cy,USD,6\n#3,Cy,,7\n"
	got := readAll(t, "a.csv", orders, payments)
	if strings.Count(got, "JPY") != 2 || strings.Contains(got, "Ann") || strings.Count(got, `"payee"`) != 3 {
		t.Error(got)
	}
}

func TestOneRowThatEndsInASeparator(t *testing.T) {
	for row, want := range map[string]string{
		"Oak,-4.00,B-1,,":         `"amount":"-4.00"`,
		`"Oak, Inc","1,200",B,,`:  `"amount":"1200.00"`,
		"Oak,1,200.00,,":          "!needs quotes",
		"Oak,12,50,,":             "!needs quotes",
		"Oak,4.00,B-1,something,": "!needs quotes",
	} {
		expect(t, row, readAll(t, "a.csv", "payee,amount,bill,slip\n"+row+"\n", payments), want)
	}
}

func TestIDsThatASpreadsheetHasShortened(t *testing.T) {
	for row, want := range map[string]string{
		"Oak;1;4.50012E+15":      "!shortened",
		"Oak;1;4,5E+15":          "!shortened",
		"Oak;1;4.500123456e15":   "!shortened",
		"Oak;1;1E+05":            "!shortened",
		"MÃ¼ller;1;B":            "MÃ¼ller",
		"Oak;1;BÃ¼ro-1":          "!garbled",
		"Oak;1;SÃO-1":            "SÃO-1",
		"Oak;1;########":         "!mark of a fault",
		"4.50012E+15;1;B":        "!column `payee`",
		"1.5E+03;1;B":            `"1.5E+03"`,
		"Oak;1;1001.0":           "!formatted as a number",
		"Oak;1;1001,00":          "!formatted as a number",
		"Oak;1;-1.00123E+12":     "!shortened",
		"Oak;1;4,500,123":        "!formatted as a number",
		"Oak;1;101,102":          `"101,102"`,
		"Oak;1;250.00":           `"250.00"`,
		"Oak;1;12E45":            `"12E45"`,
		"Oak;1;1E5":              `"1E5"`,
		"Oak;1;4E-12":            `"4E-12"`,
		"Oak;1;#1042":            `"#1042"`,
		"Oak;1;4500123456789012": `"4500123456789012"`,
	} {
		expect(t, row, readAll(t, "a.csv", "payee;amount;bill\n"+row+"\n", payments), want)
	}
}

func TestCurrenciesOfRows(t *testing.T) {
	for more, want := range map[string]string{
		"Currency|usd":                          "Oak",
		"Currency|US Dollars":                   "Oak",
		"Currency|USD - United States Dollar":   "Oak",
		"Currency|United States Dollar (USD)":   "Oak",
		"Currency|$US":                          "Oak",
		"Currency|Canadian Dollar":              "!another currency",
		"WKZ|EUR":                               "!EUR",
		"Currency|US$":                          "Oak",
		"Currency|":                             "Oak",
		"Currency|CA$":                          "!another currency",
		"Currency|Euro":                         "!another currency",
		"CurrencyCode|978":                      "!another currency",
		"Währung|EUR":                           "!EUR",
		"Ccy|gbp":                               "!GBP",
		"Invoice,Invoice Currency|7,EUR":        "!EUR",
		"Currency Rate,Multi-currency|0.9,yes":  "Oak",
		"Local amount,Local currency|300,JPY":   "Oak",
		"Currency,Local currency|USD,JPY":       "Oak",
		"Amount currency,Currency|JPY,USD":      "!JPY",
		"Customer preferred currency|EUR":       "Oak",
		"Default currency,Concurrency|EUR,high": "Oak",
	} {
		names, cells, _ := strings.Cut(more, "|")
		expect(t, more, readAll(t, "a.csv", "payee,amount,bill,"+names+"\nOak,3,B,"+cells+"\n", payments), want)
	}
}

func TestCurrenciesOfReplies(t *testing.T) {
	for _, c := range []struct {
		reply, amount, read string
		refused             bool
	}{
		{`{"total": {"amount": 3, "currency_code": "JPY"}}`, "total.amount", "", true},
		{`{"total": {"amount": 3, "currency_code": "JPY"}}`, "total.amount", "total.currency_code", false},
		{`{"total": {"amount": 3, "currency": "JPY"}, "currency": "USD"}`, "total.amount", "currency", true},
		{`{"total": 3, "buyer": {"currency": "JPY"}}`, "total", "", false},
		{`{"total": 3, "currency": {"id": "JPY"}}`, "total", "", true},
		{`{"total": 3, "currency": {"id": 2, "name": "Canadian Dollar", "symbol": "$"}}`, "total", "", true},
		{`{"total": 3, "currency": {"id": 1, "name": "US Dollar"}}`, "total", "", false},
		{`{"total": null, "currency": "JPY"}`, "total", "", false},
		{`{"total_usd": 3, "currency": "JPY"}`, "total_usd", "", false},
		{`{"TotalAmt": 3, "CurrencyRef": {"value": "CAD", "name": "Canadian Dollar"}}`, "TotalAmt", "", true},
		{`{"TotalAmt": 3, "CurrencyRef": {"value": "CAD"}}`, "TotalAmt", "CurrencyRef.value", false},
		{`[{"price": 1, "currency": "usd"}, {"price": 3, "currency": "jpy"}]`, "price", "", true},
		{`{"currency": "jpy", "lines": [{"price": 3, "currency": "jpy"}]}`, "lines.price", "currency", false},
		{`[{"price": 1, "currency": "usd"}, {"price": 3, "currency": "jpy"}]`, "0.price", "", false},
		{`[{"price": 1, "currency": "usd"}, {"price": 3, "currency": "jpy"}]`, "-1.price", "", true},
		{`[{"price": 1, "currency": "usd"}, {"price": 3, "currency": "jpy"}]`, "-1.price", "-1.currency", false},
		{`{"currency": "jpy", "prices": [3, 4]}`, "prices", "", true},
	} {
		reply, err := value.ParseJSON([]byte(c.reply))
		if err != nil {
			t.Fatal(err)
		}
		err = Usage{amounts: []string{c.amount}, read: []string{c.read}}.Check(reply)
		if (err != nil) != c.refused {
			t.Errorf("%s, read as %s and %q, gives %v", c.reply, c.amount, c.read, err)
		}
	}
}
