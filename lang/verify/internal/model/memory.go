package model

import (
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

func (x *executor) openMemory() {
	stores := slices.Clone(x.frame.Memory.Keys)
	declared := len(stores)
	for _, write := range x.frame.Memory.Writes {
		stores = append(stores, write.Into)
	}
	for i, store := range stores {
		if store.Compartment == ast.Shared {
			continue
		}
		if i < declared {
			x.set(memory, store.Key, x.List(), taint{})
		}
		if store.Compartment != ast.ShortTerm && x.frame.parent == nil {
			x.put(x.cell(memory, store.Key), x.freely(), bound(x.anyList(), symbolic.Tainted(symbolic.Untrusted)))
		}
	}
}

func (x *executor) anyList() symbolic.Value { return x.Wild(symbolic.KindsOf(value.KindList)) }

func (x *executor) updateMemory() {
	for _, write := range x.frame.Memory.Writes {
		when := x.test(write.When)
		x.branch(when.True, func() {
			if write.Into.Compartment == ast.Shared {
				x.shareMemory()
				x.put(x.cell(world, "shared."+write.Into.Key+".version"), x.Choice(), bound(x.count(1), taint{}))
				return
			}
			sources := when.Taint.Control()
			for _, path := range write.Store {
				sources = x.Join(sources, x.stored(path.Name).taint)
			}
			c := x.cell(memory, write.Into.Key)
			before, list := x.read(c, now), x.anyList()
			if c != nil {
				// The record is skipped if it equals the last one, so either way the list is not empty.
				x.put(c, x.Or(x.Choice(), x.Truthy(before.Value).Not()), bound(list, x.Join(before.taint, sources)))
			}
		})
	}
}

func (x *executor) count(least int64) symbolic.Value {
	return x.Quantity(value.KindInt, value.Int(least), value.Value{})
}

// stored is a path as STORE, DELEGATE and the planner read it: an unbound name is undefined, and never a symbol.
func (x *executor) stored(path string) binding {
	found := x.state().Lookup(path)
	return bound(x.Only(x.Implies(found.Blank, found.OverBelief), found.Value),
		x.ChooseTaint(found.Bound, found.Taint, symbolic.Tainted(symbolic.Untrusted)))
}

func (x *executor) sharesMemory() bool { return x.Company && x.frame == x.root }

func (x *executor) openShared() {
	for _, p := range x.frame.below["SHARED"] {
		if strings.HasSuffix(p.name, ".version") && !strings.Contains(p.name, ".last.") {
			x.set(world, p.name, x.integer(0), taint{})
		}
	}
	for _, store := range x.frame.Memory.Keys {
		path, shared := "SHARED."+store.Key, symbolic.Tainted(symbolic.Untrusted)
		if store.Compartment == ast.Shared {
			x.set(world, path, x.List(), shared)
			x.set(world, path+".count", x.integer(0), shared)
			x.set(world, path+".version", x.integer(0), shared)
		}
	}
}

// shareMemory lets anything have been written to SHARED.
func (x *executor) shareMemory() {
	for _, p := range x.frame.below["SHARED"] {
		v, sources := x.Wild(symbolic.AnyKind), x.anyTaint()
		if strings.Count(p.name, ".") == 2 && (strings.HasSuffix(p.name, ".count") || strings.HasSuffix(p.name, ".version")) {
			v = x.count(0)
		}
		declared := always
		if len(p.name) > len("SHARED.") && !slices.ContainsFunc(x.frame.Memory.Keys, func(key ast.Store) bool {
			return key.Compartment == ast.Shared && value.Under(p.name, "SHARED."+key.Key) && !strings.Contains(p.name, ".last")
		}) {
			declared = x.Choice()
		}
		x.put(x.frame.cellAt(world, p), declared, bound(v, sources))
	}
}
