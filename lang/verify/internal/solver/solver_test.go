package solver

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
)

// sample is a random formula, kept apart from the Builder so that its simplifications are tested too.
type sample struct {
	op      string // and, or, not, ite, choice, <, <= or =
	parts   []*sample
	choice  int
	factors []int64
	limit   *big.Rat
}

const sampleChoices = 3

func randomSample(r *rand.Rand, variables, depth int) *sample {
	if depth > 0 && r.IntN(8) > 0 {
		op := []string{"and", "and", "and", "or", "not", "ite"}[r.IntN(6)]
		s := &sample{op: op}
		for range map[string]int{"and": 2, "or": 2, "not": 1, "ite": 3}[op] {
			s.parts = append(s.parts, randomSample(r, variables, depth-1))
		}
		return s
	}
	if r.IntN(4) == 0 {
		return &sample{op: "choice", choice: r.IntN(sampleChoices)}
	}
	s := &sample{
		op: []string{"<", "<=", "="}[r.IntN(3)], factors: make([]int64, variables), limit: big.NewRat(r.Int64N(13)-6, 1+r.Int64N(2)),
	}
	for range 1 + r.IntN(3) {
		s.factors[r.IntN(variables)] = r.Int64N(7) - 3
	}
	return s
}

func (s *sample) build(b *Builder, choices []Formula, variables []*Term) Formula {
	var parts []Formula
	for _, p := range s.parts {
		parts = append(parts, p.build(b, choices, variables))
	}
	total := b.Int(0)
	for i, factor := range s.factors {
		total = b.Add(total, b.Scale(variables[i], big.NewRat(factor, 1)))
	}
	switch s.op {
	case "and":
		return b.All(parts...)
	case "or":
		return b.Any(parts...)
	case "not":
		return parts[0].Not()
	case "ite":
		return b.If(parts[0], parts[1], parts[2])
	case "choice":
		return choices[s.choice]
	case "<":
		return b.Less(total, b.Number(s.limit))
	case "<=":
		return b.AtMost(total, b.Number(s.limit))
	}
	return b.Equal(total, b.Number(s.limit))
}

func (s *sample) holds(choices []bool, numbers []*big.Rat) bool {
	part := func(i int) bool { return s.parts[i].holds(choices, numbers) }
	switch s.op {
	case "and":
		return part(0) && part(1)
	case "or":
		return part(0) || part(1)
	case "not":
		return !part(0)
	case "ite":
		return part(0) && part(1) || !part(0) && part(2)
	case "choice":
		return choices[s.choice]
	}
	total := new(big.Rat)
	for i, factor := range s.factors {
		if factor != 0 {
			total.Add(total, product(numbers[i], big.NewRat(factor, 1)))
		}
	}
	order := total.Cmp(s.limit)
	return order < 0 && s.op != "=" || order == 0 && s.op != "<"
}

func (s *sample) String() string {
	switch {
	case s.op == "choice":
		return fmt.Sprintf("c%d", s.choice)
	case s.parts != nil:
		return "(" + s.op + " " + strings.Trim(fmt.Sprint(s.parts), "[]") + ")"
	}
	text := "(" + s.op + " (+ 0.0"
	for i, factor := range s.factors {
		text += fmt.Sprintf(" (* %s v%d)", smtNumber(big.NewRat(factor, 1)), i)
	}
	return text + ") " + smtNumber(s.limit) + ")"
}

// problem is a set of variables in a Builder.
type problem struct {
	b         *Builder
	choices   []Formula
	variables []*Term
	grains    []*big.Rat
}

func newProblem(grains ...*big.Rat) *problem {
	p := &problem{b: New(), grains: grains}
	for range sampleChoices {
		p.choices = append(p.choices, p.b.Choice())
	}
	for _, grain := range grains {
		p.variables = append(p.variables, p.b.Variable(grain))
	}
	return p
}

func (p *problem) checkModel(t *testing.T, s *sample, model *Model) {
	t.Helper()
	var choices []bool
	var numbers []*big.Rat
	for _, choice := range p.choices {
		choices = append(choices, model.Holds(choice))
	}
	for i, v := range p.variables {
		numbers = append(numbers, model.Value(v))
		if p.grains[i] != nil && !quotient(numbers[i], p.grains[i]).IsInt() {
			t.Fatalf("%v: v%d is %v, which is no multiple of %v", s, i, numbers[i], p.grains[i])
		}
	}
	if !s.holds(choices, numbers) {
		t.Fatalf("%v is false at %v %v", s, choices, numbers)
	}
}

func TestAgreesWithBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	answers := map[Answer]int{}
	for range 100 {
		p := newProblem(unit, big.NewRat(1, 2))
		for _, v := range p.variables {
			p.b.ConstrainVariable(v, p.b.Between(p.b.Int(-2), v, p.b.Int(2)))
		}
		session := p.b.Session()
		for range 6 {
			s := &sample{op: "and", parts: []*sample{randomSample(r, 2, 3), randomSample(r, 2, 2)}}
			answer, model := session.Check(s.parts[0].build(p.b, p.choices, p.variables), s.parts[1].build(p.b, p.choices, p.variables))
			want := Impossible
			for i := int64(0); i < 8*5*9 && want == Impossible; i++ {
				if s.holds([]bool{i&1 != 0, i&2 != 0, i&4 != 0}, []*big.Rat{big.NewRat(i/8%5-2, 1), big.NewRat(i/40-4, 2)}) {
					want = Possible
				}
			}
			answers[answer]++
			if answer != want {
				t.Fatalf("%v: got %v, want %v", s, answer, want)
			}
			if answer == Possible {
				p.checkModel(t, s, model)
			}
		}
	}
	if answers[Possible] < 100 || answers[Impossible] < 100 {
		t.Errorf("the sample is one-sided: %v", answers)
	}
}

func TestRealsAndMoneyDiffer(t *testing.T) {
	for _, c := range []struct {
		grain *big.Rat
		want  Answer
	}{{nil, Possible}, {big.NewRat(1, 1_000_000), Impossible}} {
		b := New()
		x := b.Variable(c.grain)
		if got, _ := b.Check(b.Less(b.Int(5), x), b.Less(x, b.Number(big.NewRat(5_000_001, 1_000_000)))); got != c.want {
			t.Errorf("grain %v: got %v, want %v", c.grain, got, c.want)
		}
	}
}

func pigeonholes(b *Builder, holes int) Formula {
	all, taken := True, make([]Formula, holes)
	for range holes + 1 {
		somewhere := False
		for hole := range holes {
			here := b.Choice()
			all = b.And(all, b.And(here, taken[hole]).Not())
			somewhere, taken[hole] = b.Or(somewhere, here), b.Or(taken[hole], here)
		}
		all = b.And(all, somewhere)
	}
	return all
}

func TestLimitGivesUnknown(t *testing.T) {
	b := New()
	if got, _ := b.Check(pigeonholes(b, 7)); got != Impossible {
		t.Errorf("8 pigeons in 7 holes: got %v", got)
	}
	b.QueryLimit = 20_000
	if got, _ := b.Check(pigeonholes(b, 14)); got != Unknown {
		t.Errorf("15 pigeons in 14 holes: got %v", got)
	}
	b.Budget = 0
	if got, _ := b.Check(b.Choice()); got != Unknown {
		t.Errorf("with no budget: got %v", got)
	}
}
