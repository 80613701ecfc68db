package syntax

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/agentl-dev/agentl/lang/ast"
)

var (
	articleList = list{what: "a section of a constitution", words: []string{
		"VERSION", "PRINCIPLES", "CAPS", "ESCALATE", "CATEGORIES", "FORBID", "POLICY", "FITNESS", "LINEAGE",
	}}
	capList     = list{what: "a cap", words: []string{"ACTION", "DAY", "LIFETIME", "APPROVAL"}}
	fitnessList = list{what: "a weight", words: []string{"PROFIT", "DIVERSITY", "ESCALATION", "VIOLATION"}}
	lineageList = list{what: "a limit", words: []string{"SURPLUS", "CHILDREN", "GENERATIONS"}}
)

type (
	article struct {
		Version    version `parser:"  'VERSION' Sep? @@"`
		Principles []text  `parser:"| 'PRINCIPLES' Sep? '[' (@@ ','?)* ']'"`
		EscalateTo quorum  `parser:"| 'ESCALATE' 'TO' @@"`
		Body       block   `parser:"| ('CAPS' | 'CATEGORIES' | 'FORBID' | 'POLICY' | 'FITNESS' | 'LINEAGE') Sep? @@"`
	}
	spendingCap struct {
		Amount amount `parser:"('ACTION' | 'DAY' | 'LIFETIME' | 'APPROVAL') Sep? @@"`
	}
	fitnessWeight struct {
		Negative bool     `parser:"('PROFIT' | 'DIVERSITY' | 'ESCALATION' | 'VIOLATION') Sep? @'-'?"`
		Weight   quantity `parser:"@@"`
	}
	lineageLimit struct {
		Surplus amount `parser:"  'SURPLUS' Sep? @@"`
		Count   number `parser:"| ('CHILDREN' | 'GENERATIONS') Sep? @@"`
	}
	listedName struct {
		Name dotted `parser:"@@"`
	}
)

func (p *parser) constitution(first *lexer.Token, d *declaration) *ast.Constitution {
	c, seen := &ast.Constitution{Span: p.span(first), Name: ast.Name(d.Name)}, firsts{}
	c.Policy.Default.Text = "ALLOW"
	for first, item := range clauses[article](p, d.Body, &articleList) {
		if first.Value != "POLICY" && first.Value != "FORBID" {
			p.clause(seen, first)
		}
		switch first.Value {
		case "VERSION":
			c.Version = ast.Name(item.Version)
		case "PRINCIPLES":
			c.Principles = &ast.Names{Span: p.span(first)}
			for _, principle := range item.Principles {
				c.Principles.Items = append(c.Principles.Items, ast.Name(principle))
			}
		case "CATEGORIES":
			c.Categories = p.names(c.Categories, first, item.Body)
		case "FORBID":
			c.Forbid = p.names(c.Forbid, first, item.Body)
		case "POLICY":
			p.policy(&c.Policy, seen, item.Body)
		case "CAPS":
			p.caps(c, item.Body)
		case "ESCALATE":
			c.EscalateTo = item.EscalateTo.node()
		case "FITNESS":
			p.fitness(c, item.Body)
		case "LINEAGE":
			p.lineage(c, item.Body)
		}
	}
	return c
}

// names adds those in body to a list that may be nil.
func (p *parser) names(names *ast.Names, first *lexer.Token, body block) *ast.Names {
	if names == nil {
		names = &ast.Names{Span: p.span(first)}
	}
	for _, item := range clauses[listedName](p, body, &pathList) {
		names.Items = append(names.Items, ast.Name(item.Name))
	}
	return names
}

func (p *parser) caps(c *ast.Constitution, body block) {
	caps, seen := []*ast.Amount{&c.Caps.Action, &c.Caps.Day, &c.Caps.Lifetime, &c.Caps.Approval}, firsts{}
	for first, item := range clauses[spendingCap](p, body, &capList) {
		p.clause(seen, first)
		*caps[slices.Index(capList.words, first.Value)] = ast.Amount(item.Amount)
	}
}

func (p *parser) fitness(c *ast.Constitution, body block) {
	f, seen := &c.Fitness, firsts{}
	weights := []*ast.Quantity{&f.Profit, &f.Diversity, &f.Escalation, &f.Violation}
	for first, item := range clauses[fitnessWeight](p, body, &fitnessList) {
		p.clause(seen, first)
		*weights[slices.Index(fitnessList.words, first.Value)] = item.Weight.signed(item.Negative)
	}
}

func (q quantity) signed(negative bool) ast.Quantity {
	if negative {
		q.Value = -q.Value
	}
	return ast.Quantity(q)
}

func (p *parser) lineage(c *ast.Constitution, body block) {
	seen := firsts{}
	for first, item := range clauses[lineageLimit](p, body, &lineageList) {
		p.clause(seen, first)
		switch first.Value {
		case "SURPLUS":
			c.Lineage.Surplus = ast.Amount(item.Surplus)
		case "CHILDREN":
			c.Lineage.Children = ast.Quantity(item.Count)
		case "GENERATIONS":
			c.Lineage.Generations = ast.Quantity(item.Count)
		}
	}
}
