package expr

import (
	"iter"
	"math/bits"

	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Space is one of the stores that a lookup tries, in this order.
type Space uint8

// The spaces.
const (
	// Supposed lies on top of the state while the planner, a scenario or a WHERE tries something out.
	Supposed Space = iota
	Locals
	Beliefs
	World
	Memory
	// Outside holds the unprefixed keys of outputs and payloads, which fill gaps and hide nothing.
	Outside
	spaces
)

type spaceSet uint8

func (s Space) bit() spaceSet { return 1 << s }

func (s spaceSet) first() Space { return Space(bits.TrailingZeros8(uint8(s))) }

// Belief is a value that is held with some confidence.
type Belief struct {
	value.Labelled
	Confidence float64
	Source     string
}

// cell is all that is stored at one path.
type cell struct {
	bound, defined, holders spaceSet
	slot                    program.Slot
	in                      [spaces]value.Labelled
	confidence              float64
	source                  string
}

// State is what one agent knows in one run. Only the paths that were written take room,
// so starting afresh costs little however large the program.
type State struct {
	// Known holds the secrets that the run has met, and gives SECRET to the fields that repeat them. It may be nil.
	Known *secret.Set
	// Calculator holds the zone of the run, and how its version of the language computes.
	Calculator value.Calculator
	// IsFixed reports whether a sensor reads what only the run itself can change, as a column of its record. It may be nil.
	IsFixed func(sensor string) bool

	index    []int32 // by slot, into cells; 0 is the cell that stays empty
	cells    []cell
	hidden   spaceSet
	supposed []program.Slot
	attested map[attestation]struct{}
	changes  uint64
}

// NewState returns an empty state for all that c has compiled so far.
func (c *Compiler) NewState() *State {
	return &State{index: make([]int32, len(c.paths.Paths)), cells: make([]cell, 1, 16)}
}

// Reset empties s for another run.
func (s *State) Reset() {
	for i := 1; i < len(s.cells); i++ {
		s.index[s.cells[i].slot] = 0
	}
	clear(s.cells)
	clear(s.attested)
	s.cells, s.supposed, s.hidden, s.Known = s.cells[:1], s.supposed[:0], 0, nil
}

func (s *State) at(slot program.Slot) *cell { return &s.cells[s.index[slot]] }

// everSet reports whether anything has been written at exactly this slot since the last Reset.
func (s *State) everSet(slot program.Slot) bool { return s.index[slot] != 0 }

// Changes grows with every write, so that a watcher can tell when there is nothing new to see.
func (s *State) Changes() uint64 { return s.changes }

// Set binds a path in one space. An undefined local is a blank.
func (s *State) Set(space Space, slot program.Slot, v value.Value, sources value.Sources) {
	if s.index[slot] == 0 {
		s.index[slot] = int32(len(s.cells))
		s.cells = append(s.cells, make([]cell, 1)...)
	}
	c, bit := s.at(slot), space.bit()
	if space == Supposed && c.bound&bit == 0 {
		s.supposed = append(s.supposed, slot)
	}
	c.slot, c.in[space].Value, c.in[space].Sources = slot, v, sources
	c.bound, c.defined, c.holders = c.bound|bit, c.defined&^bit, c.holders&^bit
	if v.Defined() {
		c.defined |= bit
	}
	if v.Kind() >= value.KindList {
		c.holders |= bit
	}
	s.changes++
}

// Unset removes a path from one space.
func (s *State) Unset(space Space, slot program.Slot) {
	if c, bit := s.at(slot), space.bit(); c.bound&bit != 0 {
		c.bound, c.defined, c.holders = c.bound&^bit, c.defined&^bit, c.holders&^bit
		c.in[space] = value.Labelled{}
		s.changes++
	}
}

// Get returns what one space holds at exactly that path.
func (s *State) Get(space Space, slot program.Slot) (value.Labelled, bool) {
	c := s.at(slot)
	return c.in[space], c.bound&space.bit() != 0
}

// Believe sets the belief at a path.
func (s *State) Believe(slot program.Slot, belief Belief) {
	s.Set(Beliefs, slot, belief.Value, belief.Sources)
	c := s.at(slot)
	c.confidence, c.source = belief.Confidence, belief.Source
}

// Belief returns the belief at exactly that path.
func (s *State) Belief(slot program.Slot) (Belief, bool) {
	c := s.at(slot)
	if c.bound&Beliefs.bit() == 0 {
		return Belief{}, false
	}
	return Belief{c.in[Beliefs], c.confidence, c.source}, true
}

// Beliefs yields every belief, in the order in which the paths were first written.
func (s *State) Beliefs() iter.Seq2[program.Slot, Belief] {
	return func(yield func(program.Slot, Belief) bool) {
		for i := 1; i < len(s.cells); i++ {
			if belief, ok := s.Belief(s.cells[i].slot); ok && !yield(s.cells[i].slot, belief) {
				return
			}
		}
	}
}

// Hide keeps lookups out of some spaces until Forget.
func (s *State) Hide(hidden ...Space) {
	for _, space := range hidden {
		s.hidden |= space.bit()
	}
}

// Forget drops all that is Supposed, and undoes Hide.
func (s *State) Forget() {
	for _, slot := range s.supposed {
		s.Unset(Supposed, slot)
	}
	s.supposed, s.hidden = s.supposed[:0], 0
}

// attestation says that a tool, or any tool when the name is empty, succeeded with a value.
type attestation struct {
	value value.Value
	tool  string
}

// attestationOf makes one key of a symbol and its string, and of lists or records with the same contents.
func attestationOf(v value.Value, tool string) attestation {
	switch v.Kind() {
	case value.KindSymbol:
		v = value.String(v.Str())
	case value.KindList, value.KindRecord:
		v = value.Symbol(string(value.AppendJSON(nil, v)))
	}
	return attestation{v, tool}
}

// Attest notes that a tool succeeded with v as an argument.
func (s *State) Attest(v value.Value, tool string) {
	if s.attested == nil {
		s.attested = map[attestation]struct{}{}
	}
	key := attestationOf(v, tool)
	s.attested[key], s.attested[attestation{value: key.value}] = struct{}{}, struct{}{}
	s.changes++
}
