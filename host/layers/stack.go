// Package layers signs and checks the stack of files and texts that an agent runs from.
//
// A stack is the constitution, the host file, the program and what it delegates to, followed by any amendments and lessons.
// The owner signs each layer for its place, and then the stack as a whole under a serial number that the audit chain keeps,
// so a layer that is changed, missing, reordered or taken from an older stack can be named. Admit checks that before a run.
package layers

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
)

// Kind is what a layer holds.
type Kind string

// The kinds, in the order of a stack. Amendments and lessons follow the files in the order of their signing.
const (
	Constitution Kind = "constitution"
	HostFile     Kind = "host file"
	Program      Kind = "program"
	Delegated    Kind = "delegated file"
	Amendment    Kind = "amendment" // a whole source, which stands in for the program
	Lessons      Kind = "lessons"
)

// Layer is one signed file or text.
type Layer struct {
	Kind    Kind
	Name    string // a file's path from the program's folder, or whose text it is
	Content []byte
}

func (l Layer) String() string { return fmt.Sprintf("%s `%s`", l.Kind, l.Name) }

func (l Layer) isFile() bool { return l.Kind != Amendment && l.Kind != Lessons }

// identity tells layers apart. A program may be renamed, and its host file with it, and stay signed.
func (l Layer) identity() string {
	switch l.Kind {
	case Program, HostFile:
		return string(l.Kind)
	case Constitution, Delegated:
		return "file " + l.Name
	case Amendment, Lessons: // these are no files, and go by their kind and name
	}
	return l.String()
}

// Stack is all that an agent inherits.
type Stack struct {
	Agent   string
	Serial  int    // 1 at the first signing, and one more at each
	Version string // the constitution's
	Layers  []Layer
}

// With returns the next stack, which has one more layer.
func (s *Stack) With(layer Layer) *Stack {
	return &Stack{s.Agent, s.Serial + 1, s.Version, append(slices.Clip(s.Layers), layer)}
}

// Count returns how many layers are of a kind.
func (s *Stack) Count(kind Kind) int { return len(s.ofKind(kind)) }

func (s *Stack) ofKind(kind Kind) []Layer {
	return slices.DeleteFunc(slices.Clone(s.Layers), func(l Layer) bool { return l.Kind != kind })
}

// Lessons returns the text of `lineage.lessons`: every ancestor's, the oldest first. A nil stack has none.
func (s *Stack) Lessons() string {
	if s == nil {
		return ""
	}
	var texts []string
	for _, layer := range s.ofKind(Lessons) {
		if len(layer.Content) > 0 {
			texts = append(texts, string(layer.Content))
		}
	}
	return strings.Join(texts, "\n")
}

// Cause is what is wrong with a layer.
type Cause string

// The causes.
const (
	Changed    Cause = "changed"
	Missing    Cause = "missing"
	Extra      Cause = "extra"
	OutOfOrder Cause = "out of order"
	Replayed   Cause = "replayed"
)

// Fault is one layer that is not as it was signed.
type Fault struct {
	Layer  string `json:"layer"`
	Cause  Cause  `json:"cause"`
	Detail string `json:"detail,omitempty"`
}

func (f Fault) String() string {
	if f.Detail == "" {
		return fmt.Sprintf("%s is %s", f.Layer, f.Cause)
	}
	return fmt.Sprintf("%s is %s: %s", f.Layer, f.Cause, f.Detail)
}

// Refusal says why an agent's layers may not run.
type Refusal struct {
	Agent  string
	Faults []Fault
}

func (r *Refusal) Error() string {
	text := fmt.Sprintf("agent `%s` is not as its owner signed it:", r.Agent)
	for _, fault := range r.Faults {
		text += "\n  " + fault.String()
	}
	return text + "\nif the change is yours, `agentl sign` signs it"
}

// Compare returns how files differ from the files of the stack.
func (s *Stack) Compare(files []Layer) []Fault {
	present := make(map[string]Layer, len(files))
	for _, file := range files {
		present[file.identity()] = file
	}
	var faults []Fault
	for _, signed := range s.Layers {
		if !signed.isFile() {
			continue
		}
		file, found := present[signed.identity()]
		delete(present, signed.identity())
		switch {
		case !found:
			faults = append(faults, Fault{Layer: signed.String(), Cause: Missing})
		case !bytes.Equal(file.Content, signed.Content):
			detail := fmt.Sprintf("it first differs on line %d", firstDifference(file.Content, signed.Content))
			faults = append(faults, Fault{Layer: file.String(), Cause: Changed, Detail: detail})
		}
	}
	for _, file := range files {
		if _, unsigned := present[file.identity()]; unsigned {
			faults = append(faults, Fault{Layer: file.String(), Cause: Extra})
		}
	}
	return faults
}

func firstDifference(a, b []byte) (line int) {
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	return 1 + bytes.Count(a[:same], []byte("\n"))
}
