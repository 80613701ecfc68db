package run

// This file is Batch.Wait. A run that parks for a human leaves the batch's order, and a second pipeline resumes it
// as soon as it has its answer, however much of the input is still to come.

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/pace"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// awaited holds the runs that Wait stays for.
type awaited struct {
	sync.Mutex
	parked   map[string]Result // by run
	resuming map[string]bool   // those among them that have their answer
	// inputDone says that no more will come from the input, and givenUp that nothing more is to be resumed.
	inputDone, givenUp bool
	told               int // the number that OnWait was last given
}

// keep takes the result of a run that waits for a human, and reports whether it is one.
func (w *awaited) keep(result *Result) bool {
	w.Lock()
	defer w.Unlock()
	waits := result.Status == journal.Waiting && result.WaitsFor == runs.ForHuman
	if waits {
		w.parked[result.Run] = *result
		delete(w.resuming, result.Run)
	} else if !result.Skipped() || w.resuming[result.Run] {
		delete(w.parked, result.Run)
		delete(w.resuming, result.Run)
	}
	return waits
}

// runAnnounced runs the batch. If that stays for answers, the store says so meanwhile.
func (b *batchRun) runAnnounced(ctx context.Context) (complete bool, err error) {
	if !b.Wait || b.DryRun {
		return b.run(ctx)
	}
	var pass runs.Pass
	err = b.agent.store.Update(context.WithoutCancel(ctx), b.agent.id, func(tx *store.Tx) (err error) {
		pass, err = runs.Begin(tx, b.session.pass.Holder, runs.Answers, runs.ByKey)
		return err
	})
	if err != nil {
		b.source.close()
		return false, err
	}
	defer b.agent.releaseLater(func(tx *store.Tx) { pass.Finish(tx, false) })
	return b.run(ctx)
}

// startWaiting starts the second pipeline. The function that it returns is told whether the input was gone through,
// and if so stays for the last answer. It returns the runs that still wait.
func (b *batchRun) startWaiting(ctx context.Context) func(inputComplete bool) (left []Result, complete bool, err error) {
	w := &awaited{parked: map[string]Result{}, resuming: map[string]bool{}}
	b.awaited = w
	var complete bool
	var err error
	var resuming sync.WaitGroup
	resuming.Go(func() { complete, err = b.drive(ctx, b.answered(ctx), func() {}) })
	return func(inputComplete bool) ([]Result, bool, error) {
		w.Lock()
		w.inputDone, w.givenUp = true, !inputComplete
		w.Unlock()
		resuming.Wait()
		w.Lock()
		defer w.Unlock()
		w.givenUp = true
		left := slices.SortedFunc(maps.Values(w.parked), func(x, y Result) int {
			return cmp.Or(cmp.Compare(x.Line, y.Line), cmp.Compare(x.Run, y.Run))
		})
		return left, inputComplete && complete && len(left) == 0, err
	}
}

// answered gives a task for each awaited run as it gets its answer, and io.EOF once there is none to wait for.
func (b *batchRun) answered(ctx context.Context) func() (*task, error) {
	var due []string
	return func() (*task, error) {
		for len(due) == 0 {
			began := time.Now()
			unanswered, over := b.unanswered()
			if over {
				return nil, io.EOF
			}
			var err error
			if due, err = b.takeAnswered(ctx, unanswered); err != nil {
				return nil, err
			}
			if len(due) == 0 && !pace.Rest(ctx, began, pace.Prompt) {
				return nil, io.EOF
			}
		}
		id := due[0]
		due = due[1:]
		return &task{run: func(ctx context.Context) (Result, error) {
			result, err := b.session.Resume(ctx, id)
			result.postponed = time.Time{} // only the first pipeline comes back to a run that it has put off
			return result, err
		}}, nil
	}
}

// unanswered returns the runs to look at, the oldest first, and tells OnWait if nothing else is left.
func (b *batchRun) unanswered() (ids []string, over bool) {
	w := b.awaited
	w.Lock()
	defer w.Unlock()
	if w.givenUp || w.inputDone && len(w.parked) == 0 || b.session.outages.enough() {
		return nil, true
	}
	ids = slices.DeleteFunc(slices.Sorted(maps.Keys(w.parked)), func(id string) bool { return w.resuming[id] })
	if b.OnWait != nil && w.inputDone && len(w.resuming) == 0 && w.told != len(ids) {
		w.told = len(ids)
		b.reporting.Lock()
		defer b.reporting.Unlock()
		b.OnWait(w.told)
	}
	return ids, false
}

// takeAnswered returns those of the runs that no longer wait for a human, and notes that they are being resumed.
func (b *batchRun) takeAnswered(ctx context.Context, ids []string) (answered []string, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = b.agent.store.View(context.WithoutCancel(ctx), b.agent.id, func(tx *store.Tx) error {
		reconsidered, err := runs.Reconsidered(tx)
		if err != nil {
			return err
		}
		slices.Sort(reconsidered)
		for _, id := range ids {
			awaits, err := inbox.Awaits(tx, id)
			if err != nil {
				return err
			}
			_, isReconsidered := slices.BinarySearch(reconsidered, id)
			if isReconsidered || !awaits {
				answered = append(answered, id)
			}
		}
		return nil
	})
	w := b.awaited
	w.Lock()
	defer w.Unlock()
	answered = slices.DeleteFunc(answered, func(id string) bool { return w.parked[id].Run == "" }) // a later record has led to it
	for _, id := range answered {
		w.resuming[id] = true
	}
	return answered, err
}
