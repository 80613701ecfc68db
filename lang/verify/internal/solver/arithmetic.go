package solver

import "math/big"

// interval is what an assignment demands of one row: the strongest bound from each side, or False for none.
type interval struct {
	row          *row
	above, below Formula // the row is above a negated bound, and below a positive one
}

// arithmeticAgrees looks for numbers that satisfy the bounds, and puts them into the model.
// If there are none it tells the SAT solver why, or makes it choose a side of a gap.
func (s *Session) arithmeticAgrees(bounds []Formula, model *Model) bool {
	intervals := s.intervals(bounds)
	if len(intervals) == 0 {
		return true
	}
	model.numbers = make(map[*variable]*big.Rat, len(intervals))
	alone := map[*variable]interval{}
	var sums []interval
	for _, in := range intervals {
		if len(in.row.parts) > 1 {
			sums = append(sums, in)
			continue
		}
		v := in.row.parts[0].variable
		low, high := s.ends(in)
		alone[v], model.numbers[v] = in, roundest(low, high, v.grain)
	}
	agrees := true
	for _, group := range connected(sums) {
		agrees = s.solveGroup(group, alone, model) && agrees
	}
	return agrees
}

func (s *Session) intervals(bounds []Formula) []interval {
	var intervals []interval
	places := make(map[*row]int, len(bounds))
	for _, f := range bounds {
		added := s.b.boundOf(f)
		i, ok := places[added.row]
		if !ok {
			i, places[added.row] = len(intervals), len(intervals)
			intervals = append(intervals, interval{row: added.row})
		}
		in := &intervals[i]
		switch {
		case f.negated() && (in.above == False || compareBounds(added, s.b.boundOf(in.above)) > 0):
			in.above = f
		case !f.negated() && (in.below == False || compareBounds(added, s.b.boundOf(in.below)) < 0):
			in.below = f
		}
	}
	return intervals
}

// ends returns the least and greatest values in the interval, with nil for an open side.
func (s *Session) ends(in interval) (low, high *nudged) {
	if in.above != False {
		switch b := s.b.boundOf(in.above); {
		case in.row.grain != nil:
			low = &nudged{sum(b.limit, in.row.grain), zero}
		case b.strict:
			low = &nudged{b.limit, zero}
		default:
			low = &nudged{b.limit, unit}
		}
	}
	if in.below != False {
		b := s.b.boundOf(in.below)
		high = (&nudged{b.limit, zero})
		if b.strict {
			high.nudge = negative(unit)
		}
	}
	return low, high
}

// roundest returns a number of the interval that reads well: as few decimals as can be, and near 0.
func roundest(low, high *nudged, grain *big.Rat) *big.Rat {
	if low == nil || low.sign() <= 0 {
		if high == nil || high.sign() >= 0 {
			return zero
		}
		return negative(roundest(high.negative(), low.negative(), grain))
	}
	if high != nil && same(low.value, high.value) {
		return low.value
	}
	for step := unit; ; step = product(step, big.NewRat(1, 10)) {
		if grain != nil && !same(floorTo(step, grain), step) {
			return low.value
		}
		x := floorTo(low.value, step)
		if low.nudge.Sign() > 0 || !same(x, low.value) {
			x = sum(x, step)
		}
		if high == nil || (nudged{x, zero}).compare(*high) <= 0 {
			return x
		}
	}
}

// connected groups the sums that share variables.
func connected(sums []interval) [][]interval {
	users := map[*variable][]int{}
	for i, in := range sums {
		for _, p := range in.row.parts {
			users[p.variable] = append(users[p.variable], i)
		}
	}
	var groups [][]interval
	taken := make([]bool, len(sums))
	for first := range sums {
		var group []interval
		for pending := []int{first}; len(pending) > 0; pending = pending[1:] {
			if i := pending[0]; !taken[i] {
				taken[i], group = true, append(group, sums[i])
				for _, p := range sums[i].row.parts {
					pending = append(pending, users[p.variable]...)
					delete(users, p.variable)
				}
			}
		}
		if group != nil {
			groups = append(groups, group)
		}
	}
	return groups
}

func (s *Session) solveGroup(sums []interval, alone map[*variable]interval, model *Model) bool {
	t := s.newTableau(sums, alone, model)
	if t == nil {
		return false
	}
	if conflict, solved := t.solve(&s.work); !solved {
		if conflict != nil && s.sat != nil {
			s.clause(conflict...)
		}
		return false
	}
	epsilon := t.epsilon()
	for i, v := range t.variables {
		model.numbers[v] = t.columns[i].value.at(epsilon)
	}
	return !s.splitFraction(t.variables, model)
}

// splitFraction finds a variable that lies between two of its steps, and adds the bound that parts them.
// Taking the variables in turn keeps the search from chasing one of them for ever.
func (s *Session) splitFraction(variables []*variable, model *Model) bool {
	for i := range variables {
		v := variables[(i+len(s.splits))%len(variables)]
		if x := model.numbers[v]; v.grain != nil && !same(floorTo(x, v.grain), x) {
			if s.sat == nil {
				return true
			}
			if s.makesDo() {
				model.Unchecked = true
				return false
			}
			split := s.b.bound(v.alone, s.b.Number(x), false)
			s.splits = append(s.splits, split)
			s.work -= costRound * len(s.splits)
			s.load(split)
			return true
		}
	}
	return false
}
