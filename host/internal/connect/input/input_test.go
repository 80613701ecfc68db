package input

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

var invoices = Layout{
	Key:     []string{"id"},
	Columns: []Column{{Name: "unit_price", Type: value.TypeMoney}, {Name: "note", Type: value.TypeString}},
}

// readAll returns a line for each record, and one for an error that ends the reading.
func readAll(t testing.TB, name, content string, layout Layout) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	reader, err := Open(path, nil, layout)
	if err != nil {
		return "refused: " + err.Error()
	}
	defer reader.Close()
	var lines []string
	for {
		switch record, err := reader.Next(); {
		case errors.Is(err, io.EOF):
			return strings.Join(lines, "\n")
		case err != nil:
			return strings.Join(append(lines, "stopped: "+err.Error()), "\n")
		case record.Err != nil:
			lines = append(lines, record.Err.Error())
		default:
			lines = append(lines, fmt.Sprintf("%s %s", record.Key, value.AppendJSON(nil, record.Value)))
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "id,unit_price,note\n007,1200.50,\"a, \"\"b\"\"\nc\"\n8,3,\n"
	const want = `007 {"unit_price":"1200.50","note":"a, \"b\"\nc","id":"007"}` + "\n" + `8 {"unit_price":"3.00","id":"8"}`
	const (
		note   = "\"a, \"\"b\"\"\nc\""
		first  = `{"id":"007","unit_price":1200.50,"note":"a, \"b\"\nc"}`
		second = `{"ID":"8","Unit Price":"$3","note":null}`
	)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, content := range map[string]string{
		"clean.csv":      clean,
		"mark.csv":       "\ufeff" + clean,
		"wide.csv":       wide,
		"windows.CSV":    strings.ReplaceAll(clean, "\n", "\r\n") + "\x1a",
		"mac.csv":        strings.ReplaceAll(clean, "\n", "\r"),
		"unended.csv":    strings.TrimSuffix(clean, "\n"),
		"semicolons.csv": "id;unit_price;note\n007;1.200,50;" + note + "\n8;3,00;\n",
		"hint.csv":       "sep=~\nid~unit_price~note\n007~1 200,5~" + note + "\n8~3~\n",
		"tabs.tsv":       "id\tunit_price\tnote\n007\t$1,200.50\t" + note + "\n8\t3 USD\t\n",
		"title.csv":      "\"Invoices\" of March,,\nid\n\nNote, ID ,Unit Price,more\n,,,\n" + note + ",007,\"1,200.50\",x\n\n, 8, 3 ,\n",
		"padded.csv":     "id,unit_price,note\n007,1200.5," + note + ",\n8,3,,\n",
		"joined.csv":     "id,unit_price,note\n007,1200.5," + note + "\n\ufeffid,unit_price,note\n8,3,\n",
		"lines.jsonl":    first + "\r\n\r\n" + second,
		"lines.json":     first + "\n" + second + "\n",
		"list.json":      "[\n  " + strings.ReplaceAll(first, `,"`, ",\n\"") + ",\n  " + second + "\n]\n",
		"list.jsonl":     "[" + first + "," + second + "]",
	} {
		if got := readAll(t, name, content, invoices); got != want {
			t.Errorf("%s gives\n%s", name, got)
		}
	}
}

func TestFaults(t *testing.T) {
	const head, good, read = "id,unit_price,note\n", "9,1,\n", "\n" + `9 {"unit_price":"1.00","id":"9"}`
	const object = `{"id":"9","unit_price":1}`
	huge := strings.Repeat("x", value.MaxBytes+10)
	for _, c := range []struct{ name, content, want string }{
		{"a.csv", head + "1,2\n" + good, "a.csv, line 2: the row is cut short: it has 2 of the header's 3 cells" + read},
		{
			"a.csv",
			head + "1,1,200,\n" + good,
			"a.csv, line 2: the row has 4 cells and the header 3; a cell that holds ',' needs quotes" + read,
		},
		{"a.csv", head + " ,2,\n" + good, "a.csv, line 2: the key `id` is blank" + read},
		{"a.csv", head + "1,€2,\n" + good, "a.csv, line 2: column `unit_price`: \"€2\" is not in US dollars" + read},
		{
			"a.csv",
			head + "1,2,caf\xe9\n" + good,
			`a.csv, line 2: the text is not UTF-8; save the file as UTF-8, or add its encoding to [input], ` +
				`as in encoding = "windows-1252"` + read,
		},
		{
			"a.csv",
			head + "1,2,\"a \"b\" c\"\n" + good,
			`a.csv, line 2: text follows a closing quote; inside quotes, a quote is written twice ("")` + read,
		},
		{"a.csv", head + "1,2,\"" + huge + "\n7,7,\n\"\n" + good, "a.csv, line 2: the record is larger than the limit of 16 MiB" + read},
		{
			"a.csv",
			head + "1,2,\"cut\n7,7,planted\n",
			"a.csv, line 2: a quote is never closed, so lines 2 to 3 cannot be read; is the file cut short?",
		},
		{"a.csv", head + "1,2,5\" disk\n", `1 {"unit_price":"2.00","note":"5\" disk","id":"1"}`},
		{
			"a.csv",
			head + "Total:,\"1,200.50\",\n" + good,
			"a.csv, line 2: this looks like a row of totals, which is no record; take it out of the file" + read,
		},
		{"a.csv", head + "Total,2,fuel\n", `Total {"unit_price":"2.00","note":"fuel","id":"Total"}`},
		{
			"a.csv",
			"id,note\n",
			"refused: a.csv: no row holds the column `unit_price`; the nearest to a header is line 1, which has [\"id\" \"note\"]",
		},
		{"a.csv", "id,unit_price,note,Note\n", "refused: a.csv: the header on line 1 has `note` twice, as columns 3 and 4"},
		{"a.csv", "", "refused: a.csv: there is no header: the file is empty"},
		{"a.csv", "i\x00d\x00", "refused: a.csv: this is not text, or is UTF-16 with no byte-order mark; save it as CSV in UTF-8"},
		{"a.xlsx", "PK", "refused: a.xlsx: an input file must be .csv, .tsv, .json or .jsonl; save a spreadsheet as CSV in UTF-8"},
		{"a.jsonl", "{\"id\":\n" + object, "a.jsonl, line 1: the JSON is cut short at column 7" + read},
		{"a.jsonl", "[1]\n" + object, "a.jsonl, line 1: a record must be a JSON object, and this is of kind list" + read},
		{"a.jsonl", `{"id":"` + huge + "\"}\n" + object, "a.jsonl, line 1: the record is larger than the limit of 16 MiB" + read},
		{"a.jsonl", `{"id":1,"unit_price":12345678901.123456}`,
			"a.jsonl, line 1: column `unit_price`: 12345678901.123455 has more digits than a JSON number keeps; " +
				"round it, or write it in quotes"},
		{"a.jsonl", `{"id":1.10}`, `1.10 {"id":1.1}`},
		{"a.json", "[7,\n" + object + ",\n", "a.json, line 1: a record must be a JSON object, and this is of kind integer" + read +
			"\nstopped: a.json: the file is cut short: it ends on line 3, and its list is not closed"},
		{
			"a.json",
			`{"rows":[` + object + "]}",
			"a.json, line 1: the object has no field `unit_price`; if the records are the list under \"rows\", save that list alone",
		},
	} {
		if got := readAll(t, c.name, c.content, invoices); got != c.want {
			t.Errorf("%.60q gives\n%.300s\nwant\n%s", c.content, got, c.want)
		}
	}
}

func TestCells(t *testing.T) {
	money, number, whole := Column{Type: value.TypeMoney}, Column{Type: value.TypeNumber}, Column{Type: value.TypeInt}
	date := Column{Date: true}
	for _, c := range []struct {
		column    Column
		layout    Layout
		separator string
		cells     string // parted by |; the first is the one that is checked
		want      string // its JSON, or after ! a part of its error
	}{
		{money, Layout{}, ",", "1,200", `"1200.00"`},
		{money, Layout{}, ",", "1.200|15.000|7", "!ambiguous"},
		{money, Layout{}, ",", "4.999|3.50", `"4.999"`},
		{whole, Layout{}, ",", "15.000", "!ambiguous"},
		{number, Layout{}, ",", "1.250", "1.25"},
		{Column{}, Layout{}, ",", "1.200", `"1.200"`},
		{Column{}, Layout{}, "\t", "1.200|3.50", `"1.200"`},
		{Column{}, Layout{}, ";", "1,200", "!does not show its type"},
		{Column{}, Layout{Conventions: hostfile.Conventions{Decimal: ','}}, ";", "1.200", "!does not show its type"},
		{money, Layout{}, ",", "1,200|12,50", "!ambiguous"},
		{money, Layout{}, ";", "1.200", "!ambiguous"},
		{money, Layout{}, ";", "1,200|12,50", "!ambiguous"},
		{money, Layout{}, "\t", "1,200|12.50", `"1200.00"`},
		{money, Layout{Conventions: hostfile.Conventions{Decimal: ','}}, ";", "1.200", `"1200.00"`},
		{money, Layout{}, ";", "0,125", `"0.125"`},
		{money, Layout{}, ";", "1.234.567", `"1234567.00"`},
		{money, Layout{}, ",", "(4.00)", `"-4.00"`},
		{money, Layout{}, ",", "1,20,000", "!not an amount"},
		{money, Layout{}, ",", "1.23E+05", "!not an amount"},
		{money, Layout{}, ",", "1.2005E+03", "!may have rounded"},
		{money, Layout{}, ",", "1.20050E+03", `"1200.50"`},
		{money, Layout{}, ";", "-1,20050E+03", `"-1200.50"`},
		{money, Layout{}, ",", "1.000000000000E+02", `"100.00"`},
		{money, Layout{}, ",", "1.125e+00", `"1.125"`},
		{money, Layout{}, ",", "2.5E-01", `"0.25"`},
		{money, Layout{}, ",", "0.0000001", "!finer"},
		{money, Layout{}, ",", "N/A", "null"},
		{number, Layout{}, ";", "1,234|0,5", "1.234"},
		{number, Layout{}, ";", "1,234|0,5|0.5", "!ambiguous"},
		{number, Layout{}, ",", "12.5%", "0.125"},
		{number, Layout{}, ",", "NaN", "!not a number"},
		{whole, Layout{}, ",", "1,234,567", "1234567"},
		{whole, Layout{}, ",", "3.0", "3"},
		{whole, Layout{}, ",", "3.5", "!whole"},
		{whole, Layout{}, ",", "1.23E+11", "!whole"},
		{Column{Type: value.TypeBool}, Layout{}, ",", "WAHR", "true"},
		{Column{Type: value.TypeBool}, Layout{}, ",", "perhaps", "!neither"},
		{Column{Type: value.TypeSymbol, Words: []string{"refund"}}, Layout{}, ",", "REFUND", `"refund"`},
		{Column{Words: []string{"yes"}}, Layout{}, ",", "Y", `"yes"`},
		{Column{Type: value.TypeString, Words: []string{"a"}}, Layout{}, ",", "A", `"A"`},
		{date, Layout{}, ",", "2027-01-31T09:30:00+01:00", `"2027-01-31T09:30:00+01:00"`},
		{date, Layout{}, ",", "2027-01-31 00:00:00", `"2027-01-31"`},
		{date, Layout{}, ",", "2027/1/31 12:05 AM", `"2027-01-31T00:05"`},
		{date, Layout{}, ",", "Sun, January 31st, 2027 9:30 pm UTC", `"2027-01-31T21:30Z"`},
		{date, Layout{}, ",", "31-Jan-2027", `"2027-01-31"`},
		{date, Layout{}, ",", "03.04.2027", `"2027-04-03"`},
		{date, Layout{}, ",", "03/04/2027", "!ambiguous"},
		{date, Layout{}, ",", "03/04/2027|31/01/2027", `"2027-04-03"`},
		{date, Layout{}, ",", "03/04/2027|01/31/2027", `"2027-03-04"`},
		{date, Layout{}, ",", "03/04/2027|01/31/2027|31/01/2027", "!ambiguous"},
		{date, Layout{Conventions: hostfile.Conventions{Dates: hostfile.MonthFirst}}, ",", "31/01/2027", "!calendar"},
		{date, Layout{}, ",", "2027-02-30", "!calendar"},
		{date, Layout{}, ",", "31/01/27", "!short_years_from"},
		{date, Layout{}, ",", "46418", "!if a spreadsheet wrote it"},
	} {
		c.column.Name = "x"
		c.layout.Columns = []Column{c.column}
		content := "x" + c.separator + "y\n\"" + strings.ReplaceAll(c.cells, "|", "\""+c.separator+"\n\"") + "\"" + c.separator + "\n"
		got, _, _ := strings.Cut(readAll(t, "a.csv", content, c.layout), "\n")
		fault, fails := strings.CutPrefix(c.want, "!")
		want := strings.Replace(` {"x":`+c.want+"}", `"x":null`, "", 1)
		if fails && !strings.Contains(got, fault) || !fails && got != want {
			t.Errorf("%s between %q gives %s, want %s", c.cells, c.separator, got, c.want)
		}
	}
}

// However a column of amounts is spelt, each is read rightly or refused.
func TestNoAmountIsMisread(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		style := rapid.SampledFrom([][3]string{
			{",", "", "."},
			{",", ",", "."},
			{";", ".", ","},
			{";", "", ","},
			{"\t", ".", ","},
			{"\t", ",", "."},
			{";", " ", ","},
			{";", "'", "."},
		}).Draw(r, "style")
		mills := rapid.SliceOfN(rapid.Int64Range(0, 5e6), 1, 4).Draw(r, "amounts")
		content := "x" + style[0] + "y\n"
		for i := range mills {
			mills[i] *= rapid.SampledFrom([]int64{1, 10, 1000}).Draw(r, "scale")
			whole := fmt.Sprint(mills[i] / 1000)
			for at := len(whole) - 3; at > 0; at -= 3 {
				whole = whole[:at] + style[1] + whole[at:]
			}
			content += `"` + strings.TrimSuffix(whole+style[2]+strings.TrimRight(fmt.Sprintf("%03d", mills[i]%1000), "0"), style[2]) +
				`"` + style[0] + "\n"
		}
		for i, line := range strings.Split(readAll(t, "a.csv", content, Layout{
			Columns: []Column{{Name: "x", Type: value.TypeMoney}},
		}), "\n") {
			if line != ` {"x":"`+value.Money(mills[i]*1000).Decimal()+`"}` && !strings.Contains(line, "ambiguous") {
				r.Fatalf("row %d of\n%sgives %s", i+1, content, line)
			}
		}
	})
}

func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		cells := rapid.SliceOfN(rapid.StringMatching(`[a"][a",;\n\té ]{0,6}[a",]`), 1, 5).Draw(r, "cells")
		var content bytes.Buffer
		writer := csv.NewWriter(&content)
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune(",;\t")).Draw(r, "separator"), rapid.Bool().Draw(r, "crlf")
		rows, want := [][]string{{"x", "y"}}, []string(nil)
		for _, cell := range cells {
			quoted := value.AppendJSONString(nil, cell)
			rows, want = append(rows, []string{cell, cell}), append(want, fmt.Sprintf(` {"x":%s,"y":%s}`, quoted, quoted))
		}
		if err := writer.WriteAll(rows); err != nil {
			r.Fatal(err)
		}
		got := readAll(t, "a.csv", content.String(), Layout{Columns: []Column{{Name: "x"}, {Name: "y"}}})
		if got != strings.Join(want, "\n") {
			r.Fatalf("%q gives\n%s", content.String(), got)
		}
	})
}

func TestStandardInputGivesEachLineAsItComes(t *testing.T) {
	stdin, feed := io.Pipe()
	defer feed.Close()
	go feed.Write([]byte(`{"id":"a"}` + "\n")) //nolint:errcheck // the read below shows that it worked
	reader, err := Open("-", stdin, invoices)
	if err != nil {
		t.Fatal(err)
	}
	if record, err := reader.Next(); err != nil || record.Key != "a" {
		t.Fatalf("got %+v, %v", record, err)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add("id;unit_price;due\n1;\"1.200\";3/4/2027 1:00 pm\n\"2\"x;;\r", true)
	f.Add(`[{"id":1.5,"unit_price":"1,200","due":"4 May 2027"},7,{"a":"\"]`, false)
	layout := Layout{
		Key:        []string{"id"},
		KeepOthers: true,
		Columns:    []Column{{Name: "unit_price", Type: value.TypeMoney}, {Name: "due", Date: true, Optional: true}},
	}
	f.Fuzz(func(t *testing.T, content string, table bool) {
		name := map[bool]string{true: "a.csv", false: "a.json"}[table]
		if got := readAll(t, name, content, layout); strings.Count(got, "\n") > len(content) {
			t.Fatalf("more records than bytes: %s", got)
		}
	})
}

func BenchmarkRecords(b *testing.B) {
	for name, row := range map[string]string{
		"a.csv":   "%d,12.50,\"Where is my parcel, please?\"\n",
		"a.jsonl": `{"id":"%d","unit_price":12.50,"note":"Where is my parcel, please?"}` + "\n",
	} {
		b.Run(name, func(b *testing.B) {
			path, content := filepath.Join(b.TempDir(), name), []byte(map[string]string{"a.csv": "id,unit_price,note\n"}[name])
			for i := range b.N {
				content = fmt.Appendf(content, row, i)
			}
			if err := os.WriteFile(path, content, 0o600); err != nil {
				b.Fatal(err)
			}
			b.ResetTimer()
			reader, err := Open(path, nil, invoices)
			for err == nil {
				_, err = reader.Next()
			}
			reader.Close()
		})
	}
}
