package verify

// A guard has no goal, no plans and no loop, and the model makes each of its calls. This file holds the theorems that take
// the place of those on such things. Claims and money are the same as for an agent.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/verify/internal/model"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
)

// Access says when a guard lets a call of one tool through.
type Access struct {
	Tool string `json:"tool"`
	Risk string `json:"risk,omitempty"` // empty for a tool that was never rated
	Runs Runs   `json:"runs"`
}

// Runs is the most that a caller can get of a tool.
type Runs string

// The first is shown by a call that was run, and the next two are proved.
const (
	WithoutHuman  Runs = "without_human"
	OnlyWithHuman Runs = "only_with_human"
	NeverRuns     Runs = "never"
	RunsUndecided Runs = "undecided"
)

// Words says the same to a reader.
func (r Runs) Words() string {
	return map[Runs]string{
		WithoutHuman: "with no human", OnlyWithHuman: "only with a human", NeverRuns: "never", RunsUndecided: "perhaps with no human",
	}[r]
}

const accessID = "T12"

func (v *verifier) verifyGuard(onePayment *ast.Claim) {
	shutOut := v.theorem("T3", "No tool that an ALLOW names is shut out")
	v.theorem("T4", modelIsBoundedTitle).notApplicable("the model makes every call of a guard, and T12 says which need a human")
	v.theorem("T6", vouchedForTitle).notApplicable("the model gives every argument, so bound each one with a claim")
	v.verifyClaimsAndMoney(onePayment)

	access := v.theorem(accessID, "Each tool can run with no human, only with one, or never")
	v.listAccess(access)
	v.noAllowIsVoid(shutOut, access.Tools)
}

// listAccess is T12.
func (v *verifier) listAccess(t *Theorem) {
	if len(v.Agent.Tools) == 0 {
		t.notApplicable("it declares no tool")
		return
	}
	byTool, count := v.accessByTool(), map[Runs]int{}
	for _, tool := range v.Agent.Tools {
		runs := byTool[tool.Name.Text]
		access := Access{Tool: tool.Name.Text, Runs: runs}
		if tool.Risk.End > tool.Risk.Start {
			access.Risk = tool.Risk.Text
		}
		t.Tools = append(t.Tools, access)
		count[runs]++
		if runs == RunsUndecided {
			t.find("V170", diag.Warning, Undecided, tool.Name,
				"`%s` may run with no human: nothing proves that it needs one, and no call that was tried went through", tool.Name.Text).
				help("write a SCENARIO in which a call of it is DONE with no approval, or add `REQUIRE APPROVAL FOR %s`",
					ast.FormatName(tool.Name.Text))
		}
	}
	v.noteUncovered(t)
	var parts []string
	for _, runs := range [...]Runs{WithoutHuman, RunsUndecided, OnlyWithHuman, NeverRuns} {
		if count[runs] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", count[runs], runs.Words()))
		}
	}
	t.Summary = diag.Plural(len(t.Tools), "tool") + ": " + strings.Join(parts, ", ")
}

// accessByTool proves what it can, and then looks for a call that shows each other tool to need no human.
func (v *verifier) accessByTool() map[string]Runs {
	runs := map[string]Runs{}
	var open []string
	for _, tool := range v.Agent.Tools {
		name := tool.Name.Text
		runs[name] = v.provedAccess(name)
		if runs[name] == RunsUndecided {
			open = append(open, name)
		}
	}
	if len(open) == 0 || v.Replay == nil {
		return runs
	}
	noteCalls := func(trials []Trial) {
		for _, trial := range trials {
			for _, attempt := range trial.Attempts {
				if attempt.Reached && !attempt.Approved && runs[attempt.Name] == RunsUndecided {
					runs[attempt.Name] = WithoutHuman
				}
			}
		}
	}
	noteCalls(v.try(v.callsWithNoHuman(open)))
	if slices.ContainsFunc(open, func(tool string) bool { return runs[tool] == RunsUndecided }) {
		noteCalls(v.Replay(v.root, v.Agent, v.Agent.Scenarios))
	}
	return runs
}

func (v *verifier) provedAccess(tool string) Runs {
	run := v.proofRun()
	if run.Beyond != "" {
		return RunsUndecided
	}
	passes, alone := passage(run, tool)
	switch {
	case v.ask(passes) == solver.Impossible:
		return NeverRuns
	case v.ask(alone) == solver.Impossible:
		return OnlyWithHuman
	}
	return RunsUndecided
}

// passage returns where a call of a tool reaches the host, and where it does so with no approval.
func passage(run *model.Run, tool string) (passes, alone formula) {
	for _, site := range run.Sites {
		if site.Scope.Name == tool {
			passes, alone = run.Or(passes, site.Passes), run.Or(alone, run.And(site.Passes, site.Approved.Not()))
		}
	}
	return passes, alone
}

// callsWithNoHuman writes a scenario for each tool of which the solver finds a call that should need no approval.
func (v *verifier) callsWithNoHuman(tools []string) string {
	run := v.scenarioRun(1)
	if run.Beyond != "" {
		return ""
	}
	var scenarios strings.Builder
	for i, tool := range tools {
		_, alone := passage(run, tool)
		if example, _ := run.Example(alone); example != nil {
			example.Ending = ast.EndsDone
			scenarios.WriteString(example.Scenario(fmt.Sprint("alone_", i), "", true))
		}
	}
	return scenarios.String()
}

// noAllowIsVoid is T3 for a guard, which may well declare a tool only to refuse it. One that an ALLOW names is meant to run.
func (v *verifier) noAllowIsVoid(t *Theorem, all []Access) {
	free, named := v.freeScope(), 0
	for _, access := range all {
		permissions := slices.DeleteFunc(v.permissions(access.Tool), func(rule *ast.Rule) bool { return rule.Covers(ast.EveryTool) })
		if len(permissions) == 0 {
			continue
		}
		named++
		tool := v.Agent.ToolNamed[access.Tool]
		switch access.Runs {
		case WithoutHuman:
		case NeverRuns:
			v.reportShutOut(t, tool, free, permissions[0])
		case OnlyWithHuman, RunsUndecided:
			passes, _ := passage(v.proofRun(), access.Tool)
			if v.proof.Beyond != "" {
				t.giveUp(v.Agent.Name, v.proof.Beyond)
			} else {
				v.can(t, tool.Name, true, passes)
			}
		}
	}
	if named == 0 {
		t.notApplicable("no ALLOW names a tool")
	}
	t.conclude("some state lets a call of each of them through", "some tool can never be used")
}

// reportShutOut refutes T3, unless the tool is only switched off by something outside its own rules.
func (v *verifier) reportShutOut(t *Theorem, tool *ast.Tool, free *freeScope, permission *ast.Rule) {
	name := tool.Name.Text
	if v.ask(v.Policy().Decide(free.anyCall(name, tool, nil)).Denied.Not()) == solver.Impossible {
		t.find("V116", diag.Error, Refuted, tool.Name,
			"`%s` is always blocked: its rules together leave no state in which it is allowed", name).
			note(t.source, permission, "this rule lets no call through").
			help("to refuse every call of the tool, leave it out of each ALLOW")
		return
	}
	t.find("V108", diag.Warning, Undecided, tool.Name, "`%s` can never run, though some state would satisfy its rules", name).
		note(t.source, permission, "a BELIEF, its ON CALL, its REQUIRES or the constitution keeps this rule from letting a call through")
}

// endingThatKeeps returns what should become of a call that breaks a claim, which is what its counterexample expects.
func endingThatKeeps(claim *ast.Claim, example *model.Example) ast.Ending {
	countsApprovers := readsAny(claim.Cond, func(path string) bool {
		_, counts := ast.ApproversOf(path)
		return counts
	})
	if countsApprovers && example.Approves() {
		return ast.EndsDone // whoever the mended rule asks will say yes too, and then the claim holds
	}
	if countsApprovers || readsAny(claim.Cond, func(path string) bool { return path == "action.approved" }) {
		return ast.EndsHeld
	}
	return ast.EndsBlocked
}
