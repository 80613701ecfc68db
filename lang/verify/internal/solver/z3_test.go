//go:build integration

package solver

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

// TestAgreesWithZ3 gives z3 each formula as it was drawn, and every tenth also as SMTLIB spells it.
func TestAgreesWithZ3(t *testing.T) {
	const formulas = 10_000
	r := rand.New(rand.NewPCG(2, 2))
	var script strings.Builder
	script.WriteString("(set-option :rlimit 2000000)\n")
	var samples []*sample
	var ours []Answer
	for i := range formulas {
		grains := make([]*big.Rat, 2+r.IntN(4))
		for j := range grains {
			grains[j] = []*big.Rat{nil, unit, big.NewRat(1, 1_000_000)}[r.IntN(3)]
		}
		p, s := newProblem(grains...), randomSample(r, len(grains), 3+r.IntN(3))
		p.b.QueryLimit = 100_000
		f := s.build(p.b, p.choices, p.variables)
		answer, model := p.b.Check(f)
		if answer == Possible {
			p.checkModel(t, s, model)
		}
		samples, ours = append(samples, s), append(ours, answer)
		script.WriteString(p.script(s))
		if i%10 == 0 {
			samples, ours = append(samples, s), append(ours, answer)
			script.WriteString(p.b.SMTLIB(f))
		}
	}
	z3 := exec.Command("z3", "-in")
	z3.Stdin = strings.NewReader(script.String())
	output, err := z3.CombinedOutput()
	theirs := strings.Fields(string(output))
	if err != nil || len(theirs) != len(ours) {
		t.Fatalf("z3: %v, %d words for %d queries\n%.500s", err, len(theirs), len(ours), output)
	}
	tally := map[string]int{}
	for i, answer := range ours {
		switch {
		case answer == Unknown || theirs[i] == "unknown":
			tally["unknown"]++
		case answer.String() != theirs[i]:
			t.Fatalf("%v: got %v, z3 says %s", samples[i], answer, theirs[i])
		default:
			tally[theirs[i]]++
		}
	}
	t.Log(tally)
	if tally["unknown"] > formulas/100 || tally["unsat"] < formulas/10 || tally["sat"] < formulas/10 {
		t.Errorf("too few formulas were decided each way: %v", tally)
	}
}

func (p *problem) script(s *sample) string {
	text := "(push)"
	for i := range p.choices {
		text += fmt.Sprintf("(declare-const c%d Bool)", i)
	}
	for i, grain := range p.grains {
		if grain == nil {
			text += fmt.Sprintf("(declare-const v%d Real)", i)
		} else {
			text += fmt.Sprintf("(declare-const k%d Int)(define-fun v%[1]d () Real (* %s (to_real k%[1]d)))", i, smtNumber(grain))
		}
	}
	return text + "(assert " + s.String() + ")(check-sat)(pop)\n"
}
