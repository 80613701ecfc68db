package verify

import (
	"container/heap"
	"maps"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/verify/internal/solver"
	"github.com/agentl-dev/agentl/lang/verify/internal/symbolic"
)

// maxStates is the most states in one search for a route.
const maxStates = 20_000

// route is a sequence of steps, with what they have set and what they needed of the world.
type route struct {
	last  *move
	prior *route
	steps int
	set   map[string]symbolic.Value
	needs []formula // in order; their conjunction can hold
	unmet int
	order int
	tried int // how many moves have been tried as its next step
}

func (r *route) moves() []*move {
	var moves []*move
	for ; r.last != nil; r = r.prior {
		moves = append(moves, r.last)
	}
	slices.Reverse(moves)
	return moves
}

func (r *route) key() string {
	var key strings.Builder
	for _, path := range slices.Sorted(maps.Keys(r.set)) {
		key.WriteString(path + "=" + r.set[path].Key() + "\n")
	}
	return key.String()
}

// frontier holds the routes that are still to be extended: the nearest to the target first, then the shortest.
type frontier []*route

func (f frontier) Len() int      { return len(f) }
func (f frontier) Swap(i, j int) { f[i], f[j] = f[j], f[i] }
func (f frontier) Less(i, j int) bool {
	return slices.Compare([]int{f[i].unmet, f[i].steps, f[i].order}, []int{f[j].unmet, f[j].steps, f[j].order}) < 0
}
func (f *frontier) Push(r any) { *f = append(*f, r.(*route)) }
func (f *frontier) Pop() any {
	r := (*f)[len(*f)-1]
	*f = (*f)[:len(*f)-1]
	return r
}

// quest is a search for a route to a target.
type quest struct {
	*world
	target []ast.Expr // all of which must follow
	moves  []*move
	// barred reports whether a move may not be the next step of a route.
	barred func(*route, *move) bool
	// cut says that the search stopped before it had seen every state.
	cut bool
}

// search returns a route that starts from the assumption, or nil.
func (q *quest) search(assumption formula) *route {
	start := &route{set: map[string]symbolic.Value{}, needs: []formula{assumption}}
	if q.arrives(start) {
		return start
	}
	open, seen := frontier{start}, map[string][][]formula{start.key(): {start.needs}}
	for states := 1; len(open) > 0; {
		r := heap.Pop(&open).(*route)
		// Going on from the last move passes over those that the route has made already.
		from := slices.Index(q.moves, r.last) + 1
		if len(q.moves) <= manyMoves {
			from = 0
		}
		for r.tried < len(q.moves) {
			m := q.moves[(from+r.tried)%len(q.moves)]
			r.tried++
			if q.Budget <= 0 || states > maxStates {
				q.cut = true
				return nil
			}
			next := q.step(r, m)
			if next == nil || dominated(seen, next) || !q.possible(next.needs...) {
				continue
			}
			states++
			if next.steps > q.Depth {
				q.cut = true
				continue
			}
			next.order = states
			if q.arrives(next) {
				return next
			}
			heap.Push(&open, next)
			// Among many moves, the first that brings the target nearer is followed before the others are weighed.
			if len(q.moves) > manyMoves && next.unmet < r.unmet {
				heap.Push(&open, r)
				break
			}
		}
	}
	return nil
}

// dominated reports whether the same values were reached before with no more demands on the world. If not, it notes them.
func dominated(seen map[string][][]formula, r *route) bool {
	key := r.key()
	for _, needs := range seen[key] {
		if !slices.ContainsFunc(needs, func(f formula) bool { _, found := slices.BinarySearch(r.needs, f); return !found }) {
			return true
		}
	}
	seen[key] = append(seen[key], r.needs)
	return false
}

func (q *quest) possible(fs ...formula) bool {
	answer := q.ask(fs...)
	q.cut = q.cut || answer == solver.Unknown
	return answer == solver.Possible
}

// step extends a route by a move, or returns nil if the move cannot be made.
func (q *quest) step(r *route, m *move) *route {
	const stepCost, maxFreshCalls = 3, 4
	q.Budget -= stepCost + len(r.set)
	if q.barred != nil && q.barred(r, m) {
		return nil
	}
	calls := 0
	for earlier := r; m.passesArguments && earlier != nil; earlier = earlier.prior {
		if earlier.last != nil && earlier.last.tool == m.tool {
			calls++
		}
	}
	if calls == maxFreshCalls {
		q.cut = true
		return nil
	}
	allowed, effects := q.make(m, r.set, calls)
	if allowed == never {
		return nil
	}
	next := &route{last: m, prior: r, steps: r.steps + 1, set: maps.Clone(r.set), needs: r.needs}
	maps.Copy(next.set, effects)
	if i, found := slices.BinarySearch(r.needs, allowed); !found && allowed != always {
		next.needs = slices.Insert(slices.Clone(r.needs), i, allowed)
	}
	return next
}

// arrives reports whether the target follows from a route, and counts the parts of it that do not.
func (q *quest) arrives(r *route) bool {
	follows := slices.Clone(r.needs)
	for _, part := range q.target {
		holds := q.follows(r, part)
		follows = append(follows, holds)
		if holds == never {
			r.unmet++
		}
	}
	q.Budget -= len(q.target)
	return r.unmet == 0 && q.possible(follows...)
}

// follows returns the condition under which a route makes e true. A test of what only the world
// decides counts if the route has fixed its outcome, and never because a sensor might happen to agree.
func (q *quest) follows(r *route, e ast.Expr) formula {
	state := q.state(r.set)
	return q.structurally(e, true, func(test ast.Expr, wanted bool) formula {
		holds := q.Test(state, q.logic, test).Is(wanted)
		brought := readsAny(test, func(path string) bool { return q.broughtAbout(r, path) })
		if brought || holds == never || holds == always {
			return holds
		}
		needs := q.All(r.needs...)
		return solver.Const(needs != always && q.ask(needs, holds.Not()) == solver.Impossible)
	})
}
