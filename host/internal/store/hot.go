package store

// Hot is a value, one for each agent, that most transactions need: a chain's head, a treasury's totals.
// It is loaded once, and stays in memory, across commits too, until another process writes for that agent.
//
// So it must depend on that agent's rows alone, and not on the time; whoever changes those rows must call
// Set or Forget; and what Get returns must not be changed in place (clone a map before Set).
type Hot[T any] struct {
	Load func(*Tx) (T, error)
	// Save, if there is one, writes the value once, just before a commit in which it was Set.
	// Until then SQL does not see the change. Without it, the caller of Set writes the rows.
	Save func(*Tx, T) error
}

// Get returns the value for the transaction's agent. It works in a View too.
func (h *Hot[T]) Get(tx *Tx) (T, error) {
	c := tx.cell(h)
	if c.value != nil {
		return *c.value.(*T), nil
	}
	loaded, err := h.Load(tx)
	if err == nil {
		tx.change(c, &loaded)
	}
	return loaded, err
}

// Set replaces the value. Like any write, it is undone if the function fails.
func (h *Hot[T]) Set(tx *Tx, to T) {
	tx.mustWrite()
	c := tx.cell(h)
	tx.change(c, &to)
	if !c.dirty && h.Save != nil {
		c.dirty = true
		tx.dirty = append(tx.dirty, c)
	}
}

// Forget drops the value, with any change that was not saved, so that the next Get loads it.
func (h *Hot[T]) Forget(tx *Tx) {
	c := tx.cell(h)
	tx.change(c, nil)
	c.dirty = false
}

func (h *Hot[T]) flush(tx *Tx, value any) error { return h.Save(tx, *value.(*T)) }

type flusher interface{ flush(*Tx, any) error }

// cell holds one Hot's value for one agent.
type cell struct {
	hot   flusher
	agent string
	value any // a *T, or nil before it is loaded
	dirty bool
}

type cellChange struct {
	cell   *cell
	before cell
}

// cells are listed by folded id, as locks are.
type cells map[string][]*cell

const maxCachedAgents = 10_000

func (tx *Tx) cell(hot flusher) *cell {
	key := fold(tx.agent)
	for _, c := range tx.cells[key] {
		if c.hot == hot && c.agent == tx.agent {
			return c
		}
	}
	c := &cell{hot: hot, agent: tx.agent}
	tx.cells[key] = append(tx.cells[key], c)
	return c
}

// change counts a load as a change too, for it may have seen writes that will be undone.
func (tx *Tx) change(c *cell, to any) {
	tx.caller.undo = append(tx.caller.undo, cellChange{cell: c, before: *c})
	c.value = to
}
