package hostfile

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

func fromJSON(t *testing.T, text string) value.Value {
	t.Helper()
	v, err := value.ParseJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// expectFault demands exactly one fault, which holds the text, or none if the text is empty.
func expectFault(t *testing.T, binding, got, want string) {
	t.Helper()
	if want == "" && got != "" || !strings.Contains(got, want) || strings.Contains(got, "\n") {
		t.Errorf("%s\ngives %s\nwant  %s", binding, got, cmp.Or(want, "no fault"))
	}
}

func TestShapesThatCannotBeRead(t *testing.T) {
	const url = `http = "https://a.example", `
	for binding, want := range map[string]string{
		url + `form = {}, json = {}`:      "has both `form` and `json`",
		url + `method = "GET", json = {}`: "a GET has no body",
		url + `form = "a={a}"`:            "`form` must be a table",
		url + `query = ["a"]`:             "`query` must be a table",
		url + `json = '{"a": "{a}"}'`:     "would be sent as one JSON string",
		url + `json = { a = nan }`:        "a finite number",
		url + `json = ` + strings.Repeat("[", 300) + strings.Repeat("]", 300): "deeper than the limit",
		url + `outputs = { a = "$.id" }`:                                      "`$.id` is not a path into a reply",
		url + `outputs = { a = "{id}" }`:                                      "is not a path into a reply",
		url + `outputs = { a = "data[*].id" }`:                                "is not a path into a reply",
		url + `outputs = { a = 1 }`:                                           "must be a string",
		url + `success = {}`:                                                  "`success` is empty",
		url + `success = true`:                                                "`success` must be a table",
		url + `declined = { a = [] }`:                                         "or a list of those",
		url + `success = { ok = true }, declined = { ok = true, n = 1 }`:      "cannot be told apart",
		url + `success = { s = ["a", "b"] }, declined = { s = "b" }`:          "cannot be told apart",
		url + `success = { s = "a" }, declined = { s = ["b", "c"] }`:          "",
		url + `headers.content-type = "application/x-www-form-urlencoded"`:    "the body is JSON",
		url + `headers.Content-Type = "application/json", form = {}`:          "the body is a form",
		`http = "${API}/channels/#{name}"`:                                    "is never sent",
		`append = "a.jsonl", json = ["{a}"]`:                                  "must be a table here",
		`append = "a.jsonl", json = "{a}"`:                                    "",
		`append = "a.jsonl", success = { ok = true }`:                         "has no key `success`",
		`command = ["./a"], form = {}`:                                        "has no key `form`",
	} {
		_, faults := Parse(&source.File{Name: "a.host.toml", Text: "tools.t = { " + binding + " }"})
		expectFault(t, binding, render(faults), want)
	}
}

func TestWhatIsAPlaceholderInACommand(t *testing.T) {
	const asWritten = "as written"
	for command, want := range map[string]string{
		`["./a", "{id}", "{total:cents}", "{total}"]`:    "./a|7 8|450|4.50",
		`["./a", "{{id}}", "--as={{id}}", "{{other}}"]`:  "./a|{id}|--as={id}|{{other}}",
		`["./a", "${V}", "{id}"]`:                        "./a|{id}|7 8",
		`["sh", "-c", 'echo "$1"', "sh", "{id}"]`:        `sh|-c|echo "$1"|sh|7 8`,
		`["python3", "-u", "a.py", "-c", "{id}"]`:        "python3|-u|a.py|-c|7 8",
		`["jq", "--arg", "id", "{id}", "{id}"]`:          "jq|--arg|id|7 8|{id}",
		`["awk", "{id}", "{id}"]`:                        "awk|{id}|7 8",
		`["sh", "-c", "echo $${id} {{id}} {other}"]`:     "sh|-c|echo ${id} {id} {other}",
		`["jq", "{id}"]`:                                 asWritten,
		`["/usr/bin/jq", "-c", "{id}"]`:                  asWritten,
		`["timeout", "5", "jq", "-e", "{id}"]`:           asWritten,
		`["awk", "-F", ",", "{print}"]`:                  asWritten,
		`["sed", "-e", "p", "-e", "s/{id}/{{id}}/"]`:     asWritten,
		`["sh", "-c", "jq '{id}' | tee log"]`:            asWritten,
		`["python3", "-c", 'print(f"{id} {{id}}")']`:     asWritten,
		`["find", ".", "-exec", "ls", "{}", "{other}"]`:  asWritten,
		`["docker", "ps", "--format", "{{.ID}}{{end}}"]`: asWritten,
	} {
		f, err := parse(t, "tools.t.command = "+command).Resolve(t.TempDir(), environment("V", "{id}"))
		if err != nil {
			t.Fatal(err)
		}
		args := fromJSON(t, `{"id":"7 8","total":"4.50"}`)
		tool := f.Tools["t"]
		filled, err := tool.CommandFor([]string{"id", "total"}, func(name string) (value.Value, error) { return args.At(name), nil })
		if filled == nil {
			filled = tool.Process.Command
		}
		if want == asWritten {
			want = strings.Join(tool.Process.Command, "|")
		}
		if got := strings.Join(filled, "|"); got != want || err != nil {
			t.Errorf("%s runs %s (%v), want %s", command, got, err, want)
		}
	}
}

func TestAValueWithADashNeedsItsOwnProgramsEndOfOptions(t *testing.T) {
	for command, want := range map[string]bool{
		`["cp", "--", "{a}", "{a}"]`:             true,
		`["env", "--", "rm", "--", "{a}"]`:       true,
		`["npm", "run", "x", "--", "--", "{a}"]`: true,
		`["env", "--", "rm", "{a}"]`:             false,
		`["npm", "run", "x", "--", "{a}"]`:       false,
		`["rm", "{a}", "--"]`:                    false,
	} {
		tool := parse(t, "tools.t.command = "+command).Tools["t"]
		_, err := tool.CommandFor([]string{"a"}, func(string) (value.Value, error) { return value.String("-rf"), nil })
		if (err == nil) != want {
			t.Errorf("%s gives %v", command, err)
		}
	}
}

func TestReplyPaths(t *testing.T) {
	reply := fromJSON(t, `{"id":1,"@odata.next":"n","by":{"7":"x"},"none":[],"data":[{"id":"a","n":1},{"id":"b"}]}`)
	for path, want := range map[string]string{
		"id": "1", "@odata.next": `"n"`, "by.7": `"x"`, "data[0].id": `"a"`, "data.1.id": `"b"`, "data[-1].id": `"b"`,
		"data.id": `["a", "b"]`, "none.id": "[]", ".": reply.String(),
		"data.n": "undefined", "data[2]": "undefined", "data[-3]": "undefined", "none[-1]": "undefined", "id.more": "undefined",
	} {
		f := parse(t, fmt.Sprintf(`tools.t = { http = "https://a.example", outputs.o = %q }`, path))
		if got := f.Tools["t"].Outputs[0].Path.In(reply).String(); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestEachChangeOfShapeCounts(t *testing.T) {
	// No two of these mean the same.
	shapes := []string{
		``, `form = {}`, `json = {}`, `json = { a = {} }`, `json = { a = [] }`, `json = { a.b = 1 }`, `json = { "a.b" = 1 }`,
		`json = { a = "{a}" }`, `json = { a = "{a:cents}" }`, `json = { a = 1 }`, `json = { a = "1" }`, `json = [1, 2]`, `json = [2, 1]`,
		`query = { a = 1 }`, `unsent = ["a"]`, `headers = { A = "{a}" }`, `headers = { A = "{b}" }`,
		`outputs = { a = "b" }`, `outputs = { a = "c" }`,
		`success = { ok = true }`, `success = { ok = false }`, `declined = { ok = false }`,
	}
	file := func(shape string) *File { return parse(t, "[tools.t]\nhttp = \"https://a.example\"\n"+shape) }
	for _, before := range shapes {
		for _, after := range shapes {
			changes := file(before).ChangesTo(file(after))
			if (len(changes) == 0) != (before == after) || len(changes) > 0 && changes[0].Tool != "t" {
				t.Errorf("from %s to %s gives %v", before, after, changes)
			}
		}
	}
	inline, spread := file(`json = { a = 1, b = { c = 2 } }`), file("[tools.t.json.b]\nc = 2\n[tools.t.json]\na = 1")
	if changes := inline.ChangesTo(spread); changes != nil || !inline.Tools["t"].AsksLike(spread.Tools["t"]) {
		t.Errorf("order and layout give %v", changes)
	}
}

func TestEveryPlaceholderOfASensorPassesOnItsProvenance(t *testing.T) {
	for _, lookup := range []string{
		`http = "https://a.example", query = { a = { b = ["{row.id}"] } }`,
		`http = "https://a.example", headers = { X-Id = "id {row.id}" }`,
		`command = ["./a", "{id}"], args = { id = "{row.id}" }`,
		`command = ["./a"], args = { where = { id = "{row.id}" } }`,
	} {
		for _, trusted := range []bool{false, true} {
			f := parse(t, fmt.Sprintf("input = { as = 'row', trusted = %v }\nsensors.s = { %s, trusted = true }", trusted, lookup))
			if f.Trusted("s.n") != trusted {
				t.Errorf("%s is not as trusted as its input (%v)", lookup, trusted)
			}
		}
	}
}
