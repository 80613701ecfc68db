package planner

import (
	"container/heap"
	"encoding/binary"
	"math"
	"slices"

	"github.com/agentl-dev/agentl/lang/expr"
)

const tolerance = 1e-9

// share is a world and its probability.
type share struct {
	*world
	chance float64
}

type node struct {
	parent *node
	op     *operator
	move   *move // in the most probable world where op fires
	shares []share

	depth, order    int
	cost, elapsed   float64
	chance, utility float64
	priority        float64
}

func (n *node) score() float64 { return n.utility - n.cost }

// price is what it took to reach a set of worlds.
type price struct{ cost, elapsed float64 }

type search struct {
	*model
	result              Result
	open                queue
	reached             map[string][]price
	sufficient, partial *node
	late                []bool // by operator

	stamp  int
	shares []share
	codes  []uint64
}

// Search looks for the best plan from the present state, which it leaves as it was.
// A long search asks halt, if there is one, from time to time, and ends once that is true.
func (p *Planner) Search(env expr.Env, decide Decider, halt func() bool) Result {
	defer env.State.Forget()
	s := &search{model: newModel(p, env, decide), reached: map[string][]price{}, late: make([]bool, len(p.operators))}
	s.halt = halt
	root := &node{shares: []share{{s.worldOf(nil), 1}}}
	root.weigh()
	if len(p.goals) == 0 {
		return Result{}
	}
	if s.suffices(root) {
		return Result{Reached: true}
	}
	s.dominated(root)
	for s.open = (queue{root}); len(s.open) > 0 && !s.result.Truncated; {
		if n := heap.Pop(&s.open).(*node); n.depth < p.settings.MaxDepth {
			s.expand(n)
		}
	}
	return s.finish()
}

func (s *search) suffices(n *node) bool {
	return n.chance >= min(max(s.settings.TargetConfidence.Value, 0), 1)-tolerance
}

func (n *node) weigh() {
	unmet := 0.0
	for _, share := range n.shares {
		n.utility += float64(share.chance * share.utility)
		unmet += float64(share.chance * float64(share.unmet))
		if share.unmet == 0 {
			n.chance += share.chance
		}
	}
	n.priority = n.cost - n.utility + unmet
}

func (s *search) expand(n *node) {
	for _, share := range n.shares {
		if !s.examine(share.world) {
			s.result.Truncated = true
			return
		}
	}
	for i := range s.operators {
		next, ok := s.successor(n, i)
		if !ok {
			continue
		}
		if s.result.Nodes == s.settings.MaxNodes || !s.charge(len(next.shares), 0) {
			s.result.Truncated = true
			return
		}
		s.result.Nodes++
		if deadline := s.settings.Deadline; deadline.Written && next.elapsed > deadline.Value+tolerance {
			s.late[i] = true
		} else if !s.dominated(&next) {
			s.consider(next)
		}
	}
	n.shares = nil
}

// successor applies an operator to a node. Its shares are valid until the next call.
func (s *search) successor(n *node, i int) (node, bool) {
	op := s.operators[i]
	next := node{parent: n, op: op, depth: n.depth + 1, elapsed: n.elapsed + op.tool.Duration.Value}
	firing, likeliest, approval := 0.0, 0.0, 0.0
	s.stamp, s.shares = s.stamp+1, s.shares[:0]
	for _, share := range n.shares {
		move := &share.moves[i]
		switch {
		case move.forbidden:
			return next, false
		case !move.fires:
			s.add(share.world, share.chance)
			continue
		case move.needsApproval:
			approval = s.settings.ApprovalCost.Value
		}
		firing += share.chance
		if next.move == nil || share.chance > likeliest+tolerance {
			next.move, likeliest = move, share.chance
		}
		for j, outcome := range op.outcomes {
			s.add(move.next[j], share.chance*outcome.chance)
		}
	}
	if next.move == nil || s.unchanged(n) {
		return next, false
	}
	next.shares = slices.DeleteFunc(s.shares, func(share share) bool { return share.chance < tolerance })
	next.cost = n.cost + float64(firing*(op.cost+approval))
	return next, true
}

// add puts a world among the shares, or merges it with one of its class.
func (s *search) add(w *world, chance float64) {
	if w.class.stamp == s.stamp {
		s.shares[w.class.place].chance += chance
		return
	}
	w.class.stamp, w.class.place = s.stamp, len(s.shares)
	s.shares = append(s.shares, share{w, chance})
}

func (s *search) unchanged(n *node) bool {
	return len(s.shares) == len(n.shares) && !slices.ContainsFunc(n.shares, func(old share) bool {
		return old.class.stamp != s.stamp || math.Abs(s.shares[old.class.place].chance-old.chance) > tolerance
	})
}

// dominated reports whether the node's worlds were reached before, as cheaply and as soon. If not, it notes them.
func (s *search) dominated(n *node) bool {
	s.codes, s.key = s.codes[:0], s.key[:0]
	for _, share := range n.shares {
		s.codes = append(s.codes, uint64(share.class.id)<<32|uint64(math.RoundToEven(share.chance*1e6)))
	}
	slices.Sort(s.codes)
	for _, code := range s.codes {
		s.key = binary.LittleEndian.AppendUint64(s.key, code)
	}
	prices := s.reached[string(s.key)]
	if slices.ContainsFunc(prices, func(p price) bool { return p.cost <= n.cost+tolerance && p.elapsed <= n.elapsed+tolerance }) {
		return true
	}
	s.reached[string(s.key)] = append(prices, price{n.cost, n.elapsed})
	return false
}

func (s *search) consider(candidate node) {
	n := &candidate
	s.bytes += nodeBytes + shareBytes*len(n.shares)
	n.weigh()
	best := &s.partial
	if s.suffices(n) {
		best = &s.sufficient
	}
	if n.chance > 0 && (*best == nil || n.score() > (*best).score()+tolerance) {
		*best = n
	}
	n.order = s.result.Nodes
	if n.depth < s.settings.MaxDepth {
		n.shares = slices.Clone(n.shares)
		heap.Push(&s.open, n)
	}
}

func (s *search) finish() Result {
	for i, op := range s.operators {
		if s.late[i] {
			s.result.Late = append(s.result.Late, op.tool)
		}
	}
	best := s.sufficient
	s.result.Sufficient = best != nil
	if best == nil {
		best = s.partial
	}
	if best == nil {
		return s.result
	}
	s.result.Chance, s.result.Cost, s.result.Score = best.chance, best.cost, best.score()
	for n := best; n.parent != nil; n = n.parent {
		s.result.Steps = append(s.result.Steps, Step{n.op.tool, n.move.args, n.cost - n.parent.cost})
	}
	slices.Reverse(s.result.Steps)
	return s.result
}

// queue is a heap of the open nodes: by priority, then cost, then age.
type queue []*node

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(n any)   { *q = append(*q, n.(*node)) }

func (q queue) Less(i, j int) bool {
	switch a, b := q[i], q[j]; {
	case math.Abs(a.priority-b.priority) > tolerance:
		return a.priority < b.priority
	case math.Abs(a.cost-b.cost) > tolerance:
		return a.cost < b.cost
	default:
		return a.order < b.order
	}
}

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
