package diag

import (
	"fmt"
	"io"
	"strings"

	"github.com/agentl-dev/agentl/lang/source"
)

// These types are the part of SARIF 2.1.0 that code scanners read.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		ColumnKind string        `json:"columnKind"`
		Results    []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID    Code      `json:"id"`
		Short sarifText `json:"shortDescription"`
		Full  sarifText `json:"fullDescription"`
		Help  sarifText `json:"help"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID    Code            `json:"ruleId"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
		Related   []sarifLocation `json:"relatedLocations,omitempty"`
	}
	sarifLocation struct {
		ID       int       `json:"id,omitempty"`
		Message  sarifText `json:"message,omitzero"`
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region sarifRegion `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifRegion struct {
		Line      int `json:"startLine"`
		Column    int `json:"startColumn"`
		EndLine   int `json:"endLine"`
		EndColumn int `json:"endColumn"`
	}
)

// WriteSARIF writes a SARIF 2.1.0 log. It asks explain for the title and the reason of each code that occurs.
func WriteSARIF(w io.Writer, l List, version string, explain func(Code) (title, reason string)) error {
	levels := map[Severity]string{Error: "error", Warning: "warning", Info: "note"}
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	driver := sarifDriver{"agentl", version, []sarifRule{}}
	described := map[Code]bool{}
	for i := range l {
		d := &l[i]
		if !described[d.Code] {
			described[d.Code] = true
			title, reason := explain(d.Code)
			driver.Rules = append(driver.Rules,
				sarifRule{d.Code, sarifText{title}, sarifText{reason}, sarifText{"Run `agentl explain " + string(d.Code) + "`."}})
		}
		result := sarifResult{
			RuleID: d.Code, Level: levels[d.Severity], Message: sarifText{d.fullMessage()},
			Locations: []sarifLocation{locate(d.File, d.Span)},
		}
		for _, note := range d.Notes {
			if note.File != nil {
				related := locate(note.File, note.Span)
				related.ID, related.Message.Text = len(result.Related)+1, note.Message
				result.Related = append(result.Related, related)
			}
		}
		run.Results = append(run.Results, result)
	}
	run.Tool.Driver = driver
	text, err := marshal(sarifLog{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
	if err != nil {
		return err
	}
	_, err = w.Write(text)
	return err
}

func locate(file *source.File, span source.Span) sarifLocation {
	var location sarifLocation
	location.Physical.Artifact.URI = uriOf(file.Name)
	location.Physical.Region = sarifRegion(rangeOf(file, span))
	return location
}

// uriOf escapes a file's name. net/url would do it, but lang imports nothing of net.
func uriOf(name string) string {
	var uri strings.Builder
	if strings.HasPrefix(name, "/") {
		uri.WriteString("file://")
	}
	for _, b := range []byte(name) {
		if lower := b | 0x20; lower >= 'a' && lower <= 'z' || b >= '-' && b <= '9' || b == '_' || b == '~' {
			uri.WriteByte(b)
		} else {
			fmt.Fprintf(&uri, "%%%02X", b)
		}
	}
	return uri.String()
}
