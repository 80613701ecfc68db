package evaluate

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/oracles/measure"
)

func readCases(path string, p *project.Project, statements []measure.Statement) ([]measure.Case, error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".csv" && extension != ".tsv" {
		return measure.ReadCases(path)
	}
	t := tableOf(p, statements)
	rows, err := input.Open(path, nil, t.layout)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var cases []measure.Case
	labelled := false
	for {
		row, err := rows.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err = errors.Join(err, row.Err); err != nil {
			return nil, err
		}
		c := t.caseOf(row)
		cases = append(cases, c)
		labelled = labelled || len(c.Want) > 0
	}
	if !labelled {
		return nil, fmt.Errorf("%s has no labels: add a column for one of %s", path, diag.Enumerate(measure.Fields(statements)))
	}
	return cases, nil
}

// table says what each column of a file of cases stands for. One column may be both a label and a later question's input.
type table struct {
	layout      input.Layout
	given, want map[string]string
	key         []string
}

// tableOf names a column for a path or a field, perhaps after `given.` or `want.`.
// The columns of the agent's own input file do too, so that adding labels to that file makes it cases.
func tableOf(p *project.Project, statements []measure.Statement) table {
	t := table{layout: input.Layout{KeepOthers: true}, given: map[string]string{}, want: map[string]string{}}
	agents := hostfile.Agents(p.Program)
	listed := map[string]bool{}
	add := func(meaning map[string]string, path string, names ...string) {
		for _, name := range names {
			meaning[name] = path
			if !listed[name] {
				listed[name] = true
				column := input.ColumnOf(name, path, agents...)
				column.Optional = true
				t.layout.Columns = append(t.layout.Columns, column)
			}
		}
	}
	for _, field := range measure.Fields(statements) {
		add(t.want, field, field, "want."+field)
	}
	for i := range t.layout.Columns {
		if t.layout.Columns[i].Type != value.TypeMoney { // a label is read against its own field, and a level may go by its text
			t.layout.Columns[i].Type = value.TypeAny
		}
	}
	for _, path := range inputPaths(p, statements) {
		add(t.given, path, path, "given."+path)
		if in := p.Host.Input; in != nil {
			if short, isInput := strings.CutPrefix(path, in.As+"."); isInput && t.want[short] == "" {
				add(t.given, path, short)
			}
		}
	}
	if in := p.Host.Input; in != nil {
		t.layout.WrittenAs(p.Host, in.Conventions)
		t.key = in.Key
		t.retype(in)
	}
	return t
}

// retype gives the host file's types to the columns that stand for the agent's input, so that a question sees what it would in a run.
func (t table) retype(in *hostfile.Input) {
	for _, typed := range in.Types {
		path := strings.TrimPrefix(in.As+"."+typed.Column, ".")
		for i := range t.layout.Columns {
			if column := &t.layout.Columns[i]; strings.EqualFold(t.given[column.Name], path) {
				column.Type, column.Date = typed.Type, typed.Date
			}
		}
	}
}

// inputPaths lists what a question may see. It takes in the known paths below those,
// so that a column under NEVER SEND is recognised in any letter case.
func inputPaths(p *project.Project, statements []measure.Statement) (paths []string) {
	var roots []string
	for _, statement := range statements {
		for _, path := range statement.Using {
			roots = append(roots, path.Name)
		}
	}
	for _, agent := range hostfile.Agents(p.Program) {
		for _, sensor := range agent.Sensors {
			roots = append(roots, sensor.Path.Name)
		}
		for _, path := range agent.Paths.Paths {
			if slices.ContainsFunc(roots, func(root string) bool { return value.Under(path.Name, root) }) {
				paths = append(paths, path.Name)
			}
		}
	}
	return paths
}

func (t table) caseOf(row input.Record) measure.Case {
	c := measure.Case{Line: row.Line}
	key := make([]string, len(t.key))
	for _, cell := range row.Value.Fields() {
		field, isLabel := t.want[cell.Name]
		path, isKnown := t.given[cell.Name]
		if isLabel {
			c.Want = append(c.Want, value.Field{Name: field, Value: cell.Value})
		} else if !isKnown {
			path = strings.TrimPrefix(cell.Name, "given.")
		}
		if path != "" {
			c.Given = append(c.Given, value.Field{Name: path, Value: cell.Value})
		}
		if at := slices.IndexFunc(t.key, func(name string) bool { return strings.EqualFold(cell.Name, name) }); at >= 0 {
			key[at] = cell.Value.Text()
		}
	}
	if !slices.Contains(key, "") {
		c.Key = input.JoinKey(key)
	}
	return c
}
