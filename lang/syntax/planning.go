package syntax

import (
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

var (
	hypothesisList = list{what: "a clause of a hypothesis", words: []string{
		"DESCRIPTION", "PRIOR", "CONFIDENCE", "THRESHOLD", "MAX_EVIDENCE", "PREDICT", "EVIDENCE", "EXPLAINS",
	}}
	clueList    = list{what: "a test or `GROUP`", open: true, words: []string{"GROUP"}}
	plannerList = list{what: "a setting of the planner", words: []string{
		"ENABLE", "ACHIEVE", "MAX_DEPTH", "MAX_NODES", "DEADLINE", "APPROVAL_COST", "TARGET_CONFIDENCE", "TIME_WEIGHT",
	}}
	utilityList = list{what: "a condition and its `VALUE`", open: true}
)

type hypothesisItem struct {
	Text     text     `parser:"  'DESCRIPTION' Sep? @@"`
	From     *dotted  `parser:"| 'PRIOR' Sep? ( 'FROM' @@"`
	Where    ast.Expr `parser:"                 ('WHERE' Sep? @@)?"`
	Prior    quantity `parser:"               | @@ )"`
	Figure   quantity `parser:"| ('CONFIDENCE' | 'THRESHOLD' | 'MAX_EVIDENCE') Sep? @@"`
	Predict  ast.Expr `parser:"| 'PREDICT' Sep? @@"`
	Clues    block    `parser:"| 'EVIDENCE' Sep? @@"`
	Explains *path    `parser:"| 'EXPLAINS' Sep? @@"`
	As       ast.Expr `parser:"  (Sep @@)?"`
}

func (p *parser) hypothesis(first *lexer.Token, s *namedSection) *ast.Hypothesis {
	h, seen := &ast.Hypothesis{Span: p.span(first), Name: ast.Name(s.Name)}, firsts{}
	h.Prior.Value, h.Threshold.Value = 0.1, 0.9
	for first, item := range clauses[hypothesisItem](p, s.Body, &hypothesisList) {
		key := first.Value
		switch {
		case key == "PREDICT":
			h.Clues = append(h.Clues, p.newClue(first, item.Predict, ""))
			continue
		case key == "EVIDENCE":
			p.clues(h, item.Clues, "")
			continue
		case item.From != nil:
			key, h.PriorFrom, h.PriorWhere = "PRIOR FROM", new(item.From.store()), item.Where
		case key == "PRIOR":
			h.Prior = ast.Quantity(item.Prior)
		case key == "CONFIDENCE":
			key, h.Prior = "PRIOR", ast.Quantity(item.Figure)
		case key == "THRESHOLD":
			h.Threshold = ast.Quantity(item.Figure)
		case key == "MAX_EVIDENCE":
			h.MaxEvidence = ast.Quantity(item.Figure)
		case key == "DESCRIPTION":
			h.Description = item.Text.Text
		case key == "EXPLAINS":
			h.Explains, h.ExplainsValue = item.Explains.node(), item.As
			if item.As != nil {
				p.mark(item.Explains.Span, EndsTarget)
			}
		}
		p.once(seen, key, spanOf(first))
	}
	return h
}

type clue struct {
	Group   name     `parser:"  'GROUP' @@"`
	Members block    `parser:"  @@"`
	Test    ast.Expr `parser:"| @@"`
	Odds    []struct {
		Tokens []lexer.Token
		Value  quantity `parser:"('LIKELIHOOD' | 'GIVEN_NOT') Sep? @@"`
	} `parser:"  @@*"`
}

func (p *parser) newClue(first *lexer.Token, test ast.Expr, group string) *ast.Clue {
	return &ast.Clue{
		Span: p.span(first), Test: test, Group: group, Likelihood: ast.Quantity{Value: 0.9}, GivenNot: ast.Quantity{Value: 0.1},
	}
}

func (p *parser) clues(h *ast.Hypothesis, body block, group string) {
	for first, item := range clauses[clue](p, body, &clueList) {
		if item.Test == nil {
			p.clues(h, item.Members, item.Group.Text)
			continue
		}
		c, seen := p.newClue(first, item.Test, group), firsts{}
		for _, odds := range item.Odds {
			p.clause(seen, &odds.Tokens[0])
			if odds.Tokens[0].Value == "LIKELIHOOD" {
				c.Likelihood = ast.Quantity(odds.Value)
			} else {
				c.GivenNot = ast.Quantity(odds.Value)
			}
		}
		h.Clues = append(h.Clues, c)
	}
}

type tuning struct {
	Achieve  ast.Expr `parser:"  'ENABLE' | 'ACHIEVE' Sep? @@"`
	Count    number   `parser:"| ('MAX_DEPTH' | 'MAX_NODES') Sep? @@"`
	Deadline duration `parser:"| 'DEADLINE' Sep? @@"`
	Figure   quantity `parser:"| ('APPROVAL_COST' | 'TARGET_CONFIDENCE' | 'TIME_WEIGHT') Sep? @@"`
}

func (p *parser) planner(first *lexer.Token, body block) *ast.Planner {
	planner, seen := &ast.Planner{Span: p.span(first), MaxDepth: 4, MaxNodes: 2000}, firsts{}
	planner.ApprovalCost.Value, planner.TargetConfidence.Value = 10, 1
	for first, item := range clauses[tuning](p, body, &plannerList) {
		switch first.Value {
		case "ENABLE":
			continue
		case "ACHIEVE":
			planner.Achieve = append(planner.Achieve, item.Achieve)
			continue
		case "MAX_DEPTH":
			planner.MaxDepth = item.Count.count()
		case "MAX_NODES":
			planner.MaxNodes = item.Count.count()
		case "DEADLINE":
			planner.Deadline = ast.Quantity(item.Deadline)
		case "APPROVAL_COST":
			planner.ApprovalCost = ast.Quantity(item.Figure)
		case "TARGET_CONFIDENCE":
			planner.TargetConfidence = ast.Quantity(item.Figure)
		case "TIME_WEIGHT":
			planner.TimeWeight = ast.Quantity(item.Figure)
		}
		p.clause(seen, first)
	}
	return planner
}

type utilityTerm struct {
	Cond     ast.Expr `parser:"@@ 'VALUE' Sep?"`
	Negative bool     `parser:"@'-'?"`
	Value    number   `parser:"@@"`
}

func (p *parser) utility(a *ast.Agent, body block) {
	for first, item := range clauses[utilityTerm](p, body, &utilityList) {
		worth := quantity(item.Value).signed(item.Negative)
		a.Utility = append(a.Utility, &ast.UtilityTerm{Span: p.span(first), Cond: item.Cond, Value: worth.Value})
	}
}
