package gate

import (
	"slices"
	"testing"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/syntax"
	"github.com/agentl-dev/agentl/lang/value"
)

// under replaces the shop's constitution and policies. Each policy after the first is that of an agent which delegated.
func (s *setup) under(t *testing.T, articles string, policies ...string) {
	t.Helper()
	law, lawFaults := syntax.Parse(&source.File{Name: "house.constitution", Text: "CONSTITUTION house { " + articles + " }"})
	resolved, faults := constitution.Resolve(law)
	if len(lawFaults)+len(faults) > 0 {
		t.Fatal(lawFaults, faults)
	}
	s.rules.Constitution, s.call.Policies = resolved, nil
	for _, rules := range policies {
		file := &source.File{Name: "shop.agent", Text: "AGENT shop { POLICY { " + rules + " } }"}
		program, faults := syntax.Parse(file)
		if len(faults) > 0 {
			t.Fatal(faults)
		}
		compiler := expr.NewCompiler(expr.Scope{Treasury: true, Parameters: map[string]bool{"amount": true}})
		compiled := policy.Compile(compiler, file, &program.Agents[0].Policy)
		s.call.Policies = append(s.call.Policies, policy.Link{Policy: compiled, State: compiler.NewState(), Call: &s.call.Call})
	}
}

func TestEachRuleAsksItsOwnQuorum(t *testing.T) {
	type list = []string
	const ask = " REQUIRE APPROVAL FOR pay "
	for _, c := range []struct {
		name     string
		dollars  value.Money
		articles string
		policies list
		want     list
	}{
		{"no group is the owner", 1, "", list{ask}, list{"the owner"}},
		{"no count is one", 1, "", list{ask + "BY leads"}, list{"1 of leads"}},
		{"a false guard asks nobody", 1, "", list{ask + "BY 2 OF leads WHEN amount > $2"}, nil},
		{"an unknown guard applies", 1, "", list{ask + ask + "BY legal WHEN order.age > 3"}, list{"the owner", "1 of legal"}},
		{"a group does not replace the owner", 1, "", list{ask + "BY leads" + ask}, list{"1 of leads", "the owner"}},
		{"a higher count adds to a lower", 3, "", list{ask + "BY leads" + ask + "BY 2 OF leads WHEN amount > $2"},
			list{"1 of leads", "2 of leads"}},
		{"one quorum is one reason", 1, "", list{ask + ask + "WHEN amount > $0", ask}, list{"the owner"}},
		{"a rule on every tool counts", 1, "", list{"REQUIRE APPROVAL FOR * BY risk" + ask + "BY leads"}, list{"1 of leads", "1 of risk"}},
		{"a parent's rule counts", 1, "", list{ask + "BY leads", ask + "BY 2 OF risk"}, list{"1 of leads", "2 of risk"}},
		{"a parent's rule counts alone", 1, "", list{"", ask + "BY 2 OF risk"}, list{"2 of risk"}},
		{"the constitution's rules count", 1, "POLICY {" + ask + "BY board" + ask + "}", list{ask + "BY leads"},
			list{"1 of board", "the owner", "1 of leads"}},
		{"the treasury asks the owner", 6, "", list{ask + "BY leads"}, list{"the owner", "1 of leads"}},
		{"the treasury asks the constitution's group", 6, "ESCALATE TO 2 OF finance", list{ask}, list{"2 of finance", "the owner"}},
		{"the treasury has nothing to ask", 1, "ESCALATE TO finance", list{""}, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := paying(t, c.dollars*dollar, "acme")
			s.under(t, c.articles, c.policies...)
			decision := s.decide()
			var got list
			for _, reason := range decision.Reasons {
				got = append(got, reason.Quorum.String())
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("it asks %q, want %q", got, c.want)
			}
			if isPermitted := decision.Verdict == Permitted; isPermitted != (c.want == nil) {
				t.Errorf("with no answer it is %s", decision.Verdict)
			}
		})
	}
}

func TestRedeclaredToolNeedsBothQuorums(t *testing.T) {
	s := paying(t, dollar, "acme")
	s.under(t, `POLICY {
		REQUIRE APPROVAL FOR * BY ops WHEN action.category == hosting
		REQUIRE APPROVAL FOR * BY 2 OF legal WHEN action.category == data
	}`, "")
	current := *s.call.Tool
	current.Category.Text = "data"
	s.rules.Tools = map[string]*ast.Tool{"pay": &current}
	decision := s.decide()
	if got := decision.Quorums().String(); got != "2 of legal and 1 of ops" {
		t.Errorf("it asks %s", got)
	}
}
