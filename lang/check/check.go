// Package check finds the mistakes in a program, and builds the tables that the runtime and the verifier start from.
//
// Resolve builds the tables. Each check then reads them alone, and reports what it finds as data.
// One mistake earns one diagnostic: a check keeps quiet about what another has the better words for.
package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
)

// Importer gives the files that a program names, by paths that are relative to that program.
// The text of an error goes into a diagnostic.
type Importer interface {
	// Delegate returns a file, checked in its turn. It fails on a path that leaves the folder, and on a cycle.
	Delegate(path string) (*Checked, error)
	// Constitution returns a file, parsed.
	Constitution(path string) (*ast.File, diag.List, error)
	// Steady reports whether the host answers an observed path the same for a whole run, unless an EFFECT changes it.
	Steady(path string) bool
	// HostReads reports whether the host file uses a path, in a placeholder or as a key of the input.
	HostReads(path string) bool
	// Zone is where a time that names no zone is read. Nil is UTC.
	Zone() *time.Location
}

// Checked is a file with all that was found in it and in the constitutions that it names.
type Checked struct {
	Program     *program.Program
	Diagnostics diag.List // in order, without those that are waived

	// broken says why the file cannot be delegated to, because of a delegation of its own.
	broken *diag.Diagnostic
	// chain is the length of the longest chain of delegations that starts here.
	chain int
}

// File checks a parsed program or constitution, given what the parser found in it.
func File(file *ast.File, parsed diag.List, imports Importer) *Checked {
	checked := &Checked{Program: Resolve(file)}
	whole := &reporter{file: file.Source}
	if file.Constitution != nil {
		whole.found = constitutionFaults(file)
	}
	if len(file.Agents) > 1 {
		checkSociety(whole, checked.Program)
	}
	for _, agent := range checked.Program.Agents {
		p := newPass(agent, checked, imports)
		p.suggestions = whole.suggestions
		for _, check := range checks {
			check(p)
		}
		agent.Findings, whole.suggestions = p.found, p.suggestions
		whole.found = append(whole.found, p.found...)
	}
	if syntax.Broken(parsed) {
		whole.found = despiteSyntaxErrors(file.Source, parsed, whole.found)
	} else {
		whole.waive(file)
	}
	checked.Diagnostics = slices.Concat(parsed, whole.found).Distinct()
	return checked
}

// checks are run in order on each agent. Scenarios and tallies need the delegates linked, undefinedPaths leaves
// alone what an earlier check has blamed, and guardForms overrules them; no other check depends on another.
var checks = []func(*pass){
	repeatedNames, levelsAndDefaults, probabilities, typeNames, emptyEvents, sharedKeys, reservedWrites, inputsNamedLikeFacts,
	hiddenPaths, unusedFacts, goalsAndPlans, hiddenOutputs, undefinedGoals, emptyUsing,
	calls, planReferences, functions, unevaluable, unknownFacts, delegations, mailbox, charter, payments, undos, scenarios, claims,
	ruleTargets, quorums, ungovernedTools, settledComparisons, unsetNames, ambiguousWords, silentSensors, defaultConfidence, backlogs,
	endlessCalls, questions, requests, guardedFields, disarmingDefaults, fieldsWithoutDefault, hypotheses, planner,
	verifiedCalls, verifiedEffects, surelyDefined, hypothesisPerElement, dataFlow, namesInTexts, slipsInTexts, textTests,
	tallies, unlimitedMoney, countedMemory, droppedPaths, splitRecords, unreadArguments, undefinedPaths, guardForms,
}

// reporter collects the findings in one file.
type reporter struct {
	file        *source.File
	found       diag.List
	suggestions int
}

// report adds a finding, which can be added to until the next one is reported.
func (r *reporter) report(code diag.Code, at ast.Node, format string, args ...any) finding {
	severity := diag.Warning
	if code[0] == 'E' {
		severity = diag.Error
	}
	r.found = append(r.found,
		diag.Diagnostic{Code: code, Severity: severity, File: r.file, Span: at.Where(), Message: fmt.Sprintf(format, args...)})
	return finding{&r.found[len(r.found)-1], r}
}

// finding is a diagnostic that is being worded.
type finding struct {
	*diag.Diagnostic
	reporter *reporter
}

func (f finding) label(text string) finding {
	f.Label = text
	return f
}

func (f finding) within(node ast.Node) finding {
	f.Within = node.Where()
	return f
}

func (f finding) note(at ast.Node, format string, args ...any) finding {
	f.Notes = append(f.Notes, diag.Note{Message: fmt.Sprintf(format, args...), File: f.File, Span: at.Where()})
	return f
}

func (f finding) help(format string, args ...any) finding {
	f.Help = fmt.Sprintf(format, args...)
	return f
}

// fix offers an edit that cannot let more actions through.
func (f finding) fix(title string, at source.Span, text string) finding {
	f.Fixes = append(f.Fixes, diag.Fix{Title: title, Edits: []diag.Edit{{Span: at, Text: text}}})
	return f
}

// maxSuggestions keeps a file with many unknown names linear, since each suggestion looks at every name.
const maxSuggestions = 100

// suggest puts the nearest candidate in place of the help, if one is near. A changed name may bring a call or
// an ALLOW to life, so the fix counts as widening.
func (f finding) suggest(name string, candidates func() []string) finding {
	if f.reporter.suggestions++; f.reporter.suggestions > maxSuggestions {
		return f
	}
	nearest := diag.Nearest(name, candidates())
	if nearest == "" {
		return f
	}
	f.help("did you mean `%s`?", nearest)
	written := f.File.Slice(f.Span)
	if written == name || written == `"`+name+`"` {
		text := nearest
		if written != name {
			text = fmt.Sprintf("%q", nearest)
		}
		f.fix("Change to `"+nearest+"`", f.Span, text)
		f.Fixes[len(f.Fixes)-1].Widens = true
	}
	return f
}

// waive drops the warnings that a comment waives, and reports the comments that are of no use (W205).
func (r *reporter) waive(file *ast.File) {
	waivers := diag.ReadWaivers(file.Source, file.Comments)
	used := map[*diag.Waiver]bool{}
	r.found = slices.DeleteFunc(r.found, func(d diag.Diagnostic) bool {
		waiver := waivers.Covering(&d)
		used[waiver] = true
		return waiver != nil
	})
	for _, waiver := range waivers.All {
		switch {
		case waiver.Code == "":
			r.report("W205", waiver.Comment, "this waiver names no code").help("write `agentl:allow`, the warning's code and your reason")
		case waiver.Code[0] == 'E':
			r.report("W205", waiver.CodeSpan, "an error cannot be waived")
		case waiver.Reason == "":
			r.report("W205", waiver.CodeSpan, "this waiver gives no reason, so it waives nothing").
				help("say after the code why the warning does not apply here")
		case waiver.Code[0] == 'W' && !used[waiver]:
			r.report("W205", waiver.CodeSpan, "this waiver waives nothing").label("no such warning here").
				help("remove it, or move it onto or just above the line of the warning").fix("Remove the waiver", waiver.Comment, "")
		}
	}
}
