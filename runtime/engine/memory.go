package engine

import (
	"slices"

	"github.com/agentl-dev/agentl/lang/ast"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// Remembered is records of one list of memory that outlasts a run. A host appends what each run reports,
// and hands it all to the next. Several entries for one list are joined in order.
type Remembered struct {
	Agent       string
	Compartment ast.Compartment
	Key         string
	Records     []value.Value
	// Secret says that the records hold a value under NEVER SEND.
	Secret bool
}

type listName struct {
	compartment ast.Compartment
	key         string
}

// memoryLayout numbers an agent's lists.
type memoryLayout struct {
	lists  []listLayout
	index  map[listName]int
	writes []write
	shared []string
	drift  int
}

const noList = -1

type listLayout struct {
	listName
	slot     program.Slot
	declared bool
}

type write struct {
	*ast.Write
	when  *expr.Cond
	store []*expr.Ref
	list  int // noList when it goes INTO SHARED

	skippable *skippable
}

// memoryList is a list in one run.
type memoryList struct {
	log      value.Log
	sources  value.Sources // 0 until the list exists
	recalled int
}

func (a *agent) compileMemory() {
	m := &a.memory
	m.index, m.drift = map[listName]int{}, noList
	for _, key := range a.tree.Memory.Keys {
		if key.Compartment == ast.Shared {
			m.shared = append(m.shared, key.Key)
			continue
		}
		i := a.list(key)
		m.lists[i].declared = true
		if key.Compartment == ast.LongTerm && key.Key == driftList {
			m.drift = i
		}
	}
	for _, written := range a.tree.Memory.Writes {
		w := write{Write: written, when: a.exprs.Ordinary(written.When), store: a.distinctRefs(written.Store), list: noList}
		w.skippable = a.skippable(written, written.When)
		if written.Into.Compartment != ast.Shared {
			w.list = a.list(written.Into)
		}
		m.writes = append(m.writes, w)
	}
}

// distinctRefs resolves a list of paths, each once.
func (a *agent) distinctRefs(paths []*ast.Path) []*expr.Ref {
	var refs []*expr.Ref
	seen := map[string]bool{}
	for _, path := range paths {
		if !seen[path.Name] {
			refs, seen[path.Name] = append(refs, a.exprs.Ref(path.Name)), true
		}
	}
	return refs
}

func (a *agent) list(store ast.Store) int {
	m, name := &a.memory, listName{store.Compartment, store.Key}
	if _, known := m.index[name]; !known {
		m.index[name] = len(m.lists)
		m.lists = append(m.lists, listLayout{listName: name, slot: a.exprs.Slot(store.Key)})
	}
	return m.index[name]
}

func (r *run) recall(memory []Remembered) {
	for _, part := range memory {
		i, known := r.agent.memory.index[listName{part.Compartment, part.Key}]
		if !known || part.Agent != r.name || len(part.Records) == 0 {
			continue
		}
		list := &r.lists[i]
		list.sources |= value.FromMemory
		if i == r.agent.memory.drift {
			r.recallDrift(part.Records)
			continue
		}
		for _, record := range part.Records {
			list.log.Append(record)
		}
		list.recalled = len(list.log.Items())
		if part.Secret || r.agent.storesSecrets(i) {
			list.sources |= value.FromSecret
		}
	}
}

func (a *agent) storesSecrets(list int) bool {
	return !a.family.secrets.Empty() && slices.ContainsFunc(a.memory.writes, func(w write) bool {
		return w.list == list && slices.ContainsFunc(w.store, func(ref *expr.Ref) bool { return a.family.secrets.Touches(ref.Name) })
	})
}

// openMemory publishes the lists that exist from the start.
func (r *run) openMemory() {
	for i, layout := range r.agent.memory.lists {
		if layout.declared {
			r.lists[i].sources |= value.FromDeclared
		}
		r.publishList(i)
	}
	for _, key := range r.agent.memory.shared {
		r.team.open(key)
	}
}

// publishList makes a key answer with its list in the first compartment that has one.
func (r *run) publishList(i int) {
	layout := &r.agent.memory.lists[i]
	if !r.agent.read[layout.slot] {
		return
	}
	for _, compartment := range [...]ast.Compartment{ast.ShortTerm, ast.LongTerm, ast.Knowledge, layout.compartment} {
		if j, known := r.agent.memory.index[listName{compartment, layout.key}]; known && r.lists[j].sources != 0 {
			r.env.State.Set(expr.Memory, layout.slot, r.lists[j].log.Value(), r.lists[j].sources)
			return
		}
	}
}

func (r *run) updateMemory() flow {
	for i := range r.agent.memory.writes {
		w := &r.agent.memory.writes[i]
		if !r.holdsOrWaits(w.skippable, w.when) {
			continue
		}
		fields, sources := make([]value.Field, len(w.store)), value.FromDeclared|w.when.Sources(r.env)&^value.FromSecret
		for j, ref := range w.store {
			v := ref.Read(r.env)
			fields[j], sources = value.Field{Name: ref.Name, Value: v.Value}, sources|v.Sources
		}
		record := value.Labelled{Value: value.Record(fields...), Sources: sources}
		if r.isSecret(record) {
			// A later run would not know the secret by its text.
			record.Sources |= value.FromSecret
		}
		switch {
		case record.Value.Oversized():
			return r.fatalf(w.Span, "cannot store the record: %v", expr.ErrOversized)
		case w.list == noList:
			r.writeShared(w, record)
		case appendNew(&r.lists[w.list].log, record.Value):
			r.lists[w.list].sources |= record.Sources
			r.publishList(w.list)
			r.traceWrite(w, record)
		}
	}
	return proceed
}

// appendNew appends a record unless it equals the last one.
func appendNew(log *value.Log, record value.Value) bool {
	if items := log.Items(); len(items) > 0 && value.Equal(items[len(items)-1], record) {
		return false
	}
	log.Append(record)
	return true
}

func (r *run) traceWrite(w *write, record value.Labelled) {
	if r.tracing() {
		r.trace(event.Event{
			Kind: event.Remembered, Span: w.Span, Name: string(w.Into.Compartment) + "." + w.Into.Key,
			Value: r.shown(w.Into.Key, record),
		})
	}
}

func (r *run) additions() []Remembered {
	var added []Remembered
	for i, layout := range r.agent.memory.lists {
		list := &r.lists[i]
		records := list.log.Items()[list.recalled:]
		if i == r.agent.memory.drift {
			records = r.driftAdditions()
		}
		if len(records) > 0 && (layout.compartment == ast.LongTerm || layout.compartment == ast.Knowledge) {
			secret := list.sources.Has(value.FromSecret) || r.agent.family.secrets.Touches(layout.key)
			added = append(added, Remembered{r.name, layout.compartment, layout.key, records, secret})
		}
	}
	return added
}
