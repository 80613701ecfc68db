package expr

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/value"
)

// SieveSize is the most guards that one Sieve takes.
const SieveSize = 64

// Sieve settles many guards at once, so that a decision costs about the same however many rules a tool has.
//
// Most guards are conjunctions of atoms, which compare a path with constants. The sieve reads each such path once,
// and looks up the set of guards that its value refutes. Whatever is not that plain it leaves to the guard itself,
// so it never has to know about blanks, conversions or ignorance.
type Sieve struct {
	probes []probe
	all    uint64
	// open holds the guards that have a part which is no atom.
	open uint64
}

// probe is all the atoms on one path and class. Its sets have a bit for each guard.
type probe struct {
	ref    *Ref
	class  class
	guards uint64
	// points are the constants in order. refutes[2i+1] goes with points[i], and refutes[2i] with what lies just below it.
	points []float64
	// For texts, refutes[i] goes with texts[i], and the last with any other text.
	texts   []string
	hashes  []uint32
	refutes []uint64
}

type member struct {
	*atom
	guard uint64
}

// NewSieve indexes up to SieveSize conditions that Guard has compiled.
func NewSieve(guards []*Cond) Sieve {
	type key struct {
		ref   *Ref
		class class
	}
	var s Sieve
	var members [][]member
	places := map[key]int{}
	for i, guard := range guards {
		if s.all |= 1 << i; !guard.onlyAtoms {
			s.open |= 1 << i
		}
		for j := range guard.atoms {
			a := &guard.atoms[j]
			place, known := places[key{a.ref, a.class}]
			if !known {
				place, members = len(s.probes), append(members, nil)
				places[key{a.ref, a.class}], s.probes = place, append(s.probes, probe{ref: a.ref, class: a.class})
			}
			s.probes[place].guards |= 1 << i
			members[place] = append(members[place], member{a, 1 << i})
		}
	}
	for i := range s.probes {
		if p := &s.probes[i]; len(members[i]) > 4*SieveSize {
			p.class = noClass // its table would grow with the square of the atoms, so the guards go without
		} else if p.class == texts {
			p.indexTexts(members[i])
		} else {
			p.indexPoints(members[i])
		}
	}
	return s
}

func (p *probe) indexPoints(members []member) {
	for _, m := range members {
		p.points = append(p.points, m.point)
	}
	slices.Sort(p.points)
	p.points = slices.Compact(p.points)
	p.refutes = make([]uint64, 2*len(p.points)+1)
	for _, m := range members {
		own := 2*slices.Index(p.points, m.point) + 1
		for region := range p.refutes {
			if (satisfies(m.op, min(max(region-own, -1), 1)) == value.True) == m.negated {
				p.refutes[region] |= m.guard
			}
		}
	}
}

func (p *probe) indexTexts(members []member) {
	for _, m := range members {
		p.texts = append(p.texts, m.texts...)
	}
	slices.Sort(p.texts)
	p.texts = slices.Compact(p.texts)
	p.refutes = make([]uint64, len(p.texts)+1)
	for _, text := range p.texts {
		p.hashes = append(p.hashes, tailHash(text))
	}
	listed := make([]bool, len(p.refutes))
	for _, m := range members {
		clear(listed)
		for _, text := range m.texts {
			i, _ := slices.BinarySearch(p.texts, text)
			listed[i] = true
		}
		for i := range p.refutes {
			if listed[i] == m.negated {
				p.refutes[i] |= m.guard
			}
		}
	}
}

// tailHash tells most short texts apart in a few instructions.
func tailHash(text string) uint32 {
	n := len(text)
	if n < 2 {
		return uint32(n)
	}
	return uint32(n)<<24 | uint32(text[0])<<16 | uint32(text[n-2])<<8 | uint32(text[n-1])
}

// Sift returns the guards that may hold, and those among them that must be evaluated to know.
// Any other guard that may hold is true, and the rest are false.
func (s *Sieve) Sift(env Env) (possible, open uint64) {
	if env.State.wordBound {
		return s.all, s.all
	}
	possible, open = s.all, s.open
	for i := range s.probes {
		p := &s.probes[i]
		if p.guards&possible == 0 {
			continue
		}
		found := p.ref.plain(env)
		if found == nil {
			elsewhere, how := p.ref.lookup(env)
			if found = &elsewhere; how != bound {
				open |= p.guards
				continue
			}
		}
		switch class, x := classify(&found.Value); {
		case class != p.class || class == noClass:
			open |= p.guards
		case class == texts:
			possible &^= p.refutes[p.placeOf(found.Value.Str())]
		default:
			possible &^= p.refutes[p.regionOf(x)]
		}
	}
	return possible, open
}

func (p *probe) placeOf(text string) int {
	hash := tailHash(text)
	for i, known := range p.hashes {
		if known == hash && p.texts[i] == text {
			return i
		}
	}
	return len(p.hashes)
}

// regionOf counts with no branch to mispredict, which beats a binary search on so few points.
func (p *probe) regionOf(x float64) int {
	below := 0
	for _, point := range p.points {
		below += count(point < x)
	}
	return 2*below + count(below < len(p.points) && p.points[below] == x)
}

func count(b bool) int {
	if b {
		return 1
	}
	return 0
}
