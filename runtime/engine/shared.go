package engine

import (
	"fmt"

	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/value"
	"github.com/agentl-dev/agentl/runtime/event"
)

// sharedList is a key of SHARED. Its version is its length.
type sharedList struct {
	log       value.Log
	sources   value.Sources
	last      *run
	writers   map[*run]bool
	conflicts int
}

func (t *team) open(key string) *sharedList {
	if t.shared == nil {
		t.shared = map[string]*sharedList{}
	}
	if t.shared[key] == nil {
		t.shared[key] = &sharedList{sources: value.FromShared, writers: map[*run]bool{}}
		t.publish(key)
	}
	return t.shared[key]
}

// publish shows a key to every agent at once.
func (t *team) publish(key string) {
	list, path := t.shared[key], "SHARED."+key
	items := list.log.Items()
	for _, r := range t.members {
		r.publishNamed(expr.World, path, list.log.Value(), list.sources)
		r.publishNamed(expr.World, path+".count", value.Int(int64(len(items))), value.FromShared)
		r.publishNamed(expr.World, path+".version", value.Int(int64(len(items))), value.FromShared)
		if len(items) > 0 {
			r.publishNamed(expr.World, path+".last", items[len(items)-1], list.sources)
		}
	}
}

func (r *run) writeShared(w *write, record value.Labelled) {
	key := w.Into.Key
	list := r.team.open(key)
	if !appendNew(&list.log, record.Value) {
		return
	}
	r.traceWrite(w, record)
	if list.writers[r] && list.last != r {
		list.conflicts++
		if r.tracing() {
			detail := fmt.Sprintf("`%s` has written since this agent did (conflict %d)", list.last.name, list.conflicts)
			r.trace(event.Event{Kind: event.Conflict, Span: w.Span, Name: "SHARED." + key, Detail: detail})
		}
	}
	list.writers[r], list.last, list.sources = true, r, list.sources|record.Sources&sticky
	r.team.shares = true
	r.team.publish(key)
	r.publishNamed(expr.World, "shared."+key+".version", value.Int(int64(len(list.log.Items()))), value.FromRuntime)
}
