package project

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

type junitCounts struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []*junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	File string `xml:"file,attr"`
	junitCounts
	Cases []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Line    int           `xml:"line,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

func (r *junitReport) add(c junitCase) {
	if n := len(r.Suites); n == 0 || r.Suites[n-1].Name != c.Class || r.Suites[n-1].File != c.File {
		r.Suites = append(r.Suites, &junitSuite{Name: c.Class, File: c.File})
	}
	suite := r.Suites[len(r.Suites)-1]
	suite.Cases = append(suite.Cases, c)
	for _, counts := range []*junitCounts{&r.junitCounts, &suite.junitCounts} {
		counts.Tests++
		if c.Failure != nil {
			counts.Failures++
		} else if c.Error != nil {
			counts.Errors++
		}
	}
}

// WriteJUnit writes the report as JUnit XML: a suite for each agent, and a case in error for each error of the checker.
func (r *TestReport) WriteJUnit(w io.Writer) error {
	var report junitReport
	for _, d := range r.Diagnostics.Errors() {
		report.add(junitCase{
			Name: string(d.Code), Class: "check", File: d.File.Name, Line: d.File.LineOf(d.Span.Start),
			Error: &junitProblem{d.Message, d.String()},
		})
	}
	for _, s := range r.Scenarios {
		var trace strings.Builder
		for _, e := range s.Trace {
			fmt.Fprintln(&trace, e)
		}
		c := junitCase{Name: s.Name, Class: s.Agent, File: s.File, Line: s.Line, Output: trace.String()}
		if !s.Passed {
			c.Failure = &junitProblem{s.Reasons[0], strings.Join(s.Reasons, "\n")}
		}
		report.add(c)
	}
	text, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, text)
	}
	return err
}
