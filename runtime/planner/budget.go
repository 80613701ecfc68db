package planner

// These end a search, as MAX_NODES does, whose outcomes multiply into too many worlds. They are counted
// and never measured, so that a search stops at the same place on every machine.
const (
	// maxWork counts the worlds of all nodes, and each operator and outcome in each world that is examined.
	maxWork  = 5_000_000
	maxBytes = 128 << 20
	// pollEvery is how much work passes between two chances to halt.
	pollEvery = 1 << 14
)

// What each thing that a search keeps is taken to occupy, with its entries in maps.
const (
	worldBytes      = 192
	predictionBytes = 384
	nodeBytes       = 224
	moveBytes       = 56
	argumentBytes   = 96
	shareBytes      = 24
	partBytes       = 16 // for each prediction of a world
)

// budget is what a search has used up.
type budget struct {
	work, bytes, polled int
	halt                func() bool
	spent               bool
}

// charge counts work and memory, and reports whether the search may go on.
func (b *budget) charge(work, bytes int) bool {
	b.work, b.bytes = b.work+work, b.bytes+bytes
	b.spent = b.spent || b.work > maxWork || b.bytes > maxBytes
	if !b.spent && b.halt != nil && b.work-b.polled >= pollEvery {
		b.polled, b.spent = b.work, b.halt()
	}
	return !b.spent
}
