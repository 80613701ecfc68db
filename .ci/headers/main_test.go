package main

import (
	"go/parser"
	"go/token"
	"testing"
)

func TestHiddenSteps(t *testing.T) {
	for statement, want := range map[string]int{
		"if ready {}":                             0,
		"if err := f(); err != nil {}":            0,
		"if v, ok := m[k]; ok { use(v) }":         0,
		"if r.n++; r.n > 3 {}":                    0,
		"if r.err = f(); r.err != nil {}":         0,
		"switch n := f(); { case n > 0: }":        0,
		"switch v := f(); v.(type) {}":            0,
		"if r.unbind(t); done {}":                 1,
		"if a {} else if r.unbind(t); r.done {}":  1,
		"if n := f(); ready { use(n) }":           1,
		"if n = f(); r.n > 0 {}":                  1,
		"if r.a = f(); r.b {}":                    1,
		"switch f(); kind {}":                     1,
		"switch n := f(); { case ready: use(n) }": 1,
		"switch f(); v.(type) {}":                 1,
	} {
		file, err := parser.ParseFile(token.NewFileSet(), "", "package p; func _() { "+statement+" }", 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := len(hiddenSteps(file)); got != want {
			t.Errorf("%s: %d reports, want %d", statement, got, want)
		}
	}
}
