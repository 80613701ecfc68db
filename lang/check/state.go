package check

import (
	"slices"
)

// flowState maps paths to what a walk along a body knows of them. A branch is undone from a log and never
// copied, so that it costs what it changes and not what is known.
type flowState[T comparable] struct {
	outside func(path string) T // what holds of a path that the walk has not set
	watch   func(path string, before, now T)

	known map[string]T
	log   []change[T]
}

type change[T comparable] struct {
	path  string
	value T
	known bool
}

func (s *flowState[T]) get(path string) T {
	v, known := s.known[path]
	if !known && s.outside != nil {
		return s.outside(path)
	}
	return v
}

func (s *flowState[T]) set(path string, v T) {
	before, known := s.known[path]
	s.log = append(s.log, change[T]{path, before, known})
	s.apply(change[T]{path, v, true})
}

func (s *flowState[T]) apply(c change[T]) {
	if s.watch != nil {
		s.watch(c.path, s.known[c.path], c.value)
	}
	if s.known == nil {
		s.known = map[string]T{}
	}
	if c.known {
		s.known[c.path] = c.value
	} else {
		delete(s.known, c.path)
	}
}

// try runs a walk, undoes it, and returns what it had set.
func (s *flowState[T]) try(walk func()) map[string]T {
	mark := len(s.log)
	walk()
	if len(s.log) == mark {
		return nil
	}
	set := map[string]T{}
	for _, c := range s.log[mark:] {
		set[c.path] = s.known[c.path]
	}
	for _, c := range slices.Backward(s.log[mark:]) {
		s.apply(c)
	}
	s.log = s.log[:mark]
	return set
}

// branch runs two walks from the same state, and goes on with what merge makes of their results.
func (s *flowState[T]) branch(first, second func(), merge func(a, b T) T) {
	a, b := s.try(first), s.try(second)
	var merged []change[T]
	for _, path := range slices.Compact(slices.Sorted(slices.Values(append(sortedKeys(a), sortedKeys(b)...)))) {
		side := func(set map[string]T) T {
			if v, ok := set[path]; ok {
				return v
			}
			return s.get(path)
		}
		merged = append(merged, change[T]{path: path, value: merge(side(a), side(b))})
	}
	for _, c := range merged {
		s.set(c.path, c.value)
	}
}

func both(a, b bool) bool { return a && b }
