// Headers reports each `if` or `switch` whose header holds a statement that its condition does not use:
//
//	if r.unbind(t); result.Outcome != Refused {
//
// A reader takes such a line for a test and misses the step, which belongs on a line of its own. A header may hold
// an assignment, as long as the condition reads something that it assigns. The cases of a switch count as its condition.
//
// The arguments are Go files, or folders to search. The exit status is 1 if anything was reported.
package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

func main() {
	files := token.NewFileSet()
	status := 0
	check := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, step := range hiddenSteps(file) {
			fmt.Printf("%s: the condition does not use this statement; give it a line of its own\n", files.Position(step.Pos()))
			status = 1
		}
		return nil
	}
	for _, root := range os.Args[1:] {
		if err := filepath.WalkDir(root, check); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(2)
		}
	}
	os.Exit(status)
}

// hiddenSteps returns the statements of headers that their conditions do not use.
func hiddenSteps(file *ast.File) []ast.Stmt {
	var hidden []ast.Stmt
	for node := range ast.Preorder(file) {
		step, conditions := header(node)
		if step == nil {
			continue
		}
		targets := assigned(step)
		used := slices.ContainsFunc(conditions, func(condition ast.Node) bool { return reads(condition, targets) })
		if !used {
			hidden = append(hidden, step)
		}
	}
	return hidden
}

// header returns the statement that opens an if or a switch, if there is one, and all that chooses the branch.
func header(node ast.Node) (step ast.Stmt, conditions []ast.Node) {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init, []ast.Node{node.Cond}
	case *ast.TypeSwitchStmt:
		return node.Init, []ast.Node{node.Assign}
	case *ast.SwitchStmt:
		if node.Tag != nil {
			conditions = append(conditions, node.Tag)
		}
		for _, clause := range node.Body.List {
			for _, e := range clause.(*ast.CaseClause).List {
				conditions = append(conditions, e)
			}
		}
		return node.Init, conditions
	}
	return nil, nil
}

// assigned spells what a statement assigns to.
func assigned(step ast.Stmt) []string {
	var targets []string
	switch step := step.(type) {
	case *ast.AssignStmt:
		for _, target := range step.Lhs {
			targets = append(targets, types.ExprString(target))
		}
	case *ast.IncDecStmt:
		targets = append(targets, types.ExprString(step.X))
	}
	return targets
}

// reads reports whether a condition mentions one of the targets. The field in `x.name` is no mention of a variable `name`.
func reads(condition ast.Node, targets []string) bool {
	fields := map[ast.Expr]bool{}
	for node := range ast.Preorder(condition) {
		if selector, ok := node.(*ast.SelectorExpr); ok {
			fields[selector.Sel] = true
		}
		if e, ok := node.(ast.Expr); ok && !fields[e] && slices.Contains(targets, types.ExprString(e)) {
			return true
		}
	}
	return false
}
