package run

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/connect/bind"
	"github.com/agentl-dev/agentl/host/internal/connect/input"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
)

// DefaultJobs is how many runs go at once unless Batch.Jobs says otherwise.
const DefaultJobs = 8

// Batch says what to run. The zero Batch runs the host file's input, or one run if it has none.
type Batch struct {
	Options
	// Input is a file to read in place of the host file's input, or "-" for JSON Lines on standard input.
	Input string
	// Records are run in place of any file. They need keys if the host file's [input] names a key.
	Records iter.Seq[Record]
	Jobs    int
	// Wait stays until the runs that wait for a human have their answers. Each goes on at once, and is reported out of order.
	Wait bool

	// OnResult is given each result in the order of the input, one at a time. An error stops the batch.
	// Records without keys that an earlier input held too come after the others.
	OnResult func(*Result) error
	// OnWait is told when nothing is left but to wait for humans, and for how many runs.
	OnWait func(runs int)
	// OnProgress is told after each result how many bytes of the input have been read, and its size if that is known.
	OnProgress func(done, total int64)

	repeats   bool // under Repeat, with a rest
	onlyInput bool // the agent's other unfinished runs are left alone
}

// Record is one record of an input.
type Record = input.Record

// Run runs a batch, and then takes up the agent's other unfinished runs. Cancelling ctx parks the runs
// at their next step, and the same call resumes them. The Summary holds what was done, also beside an error.
// A pause stops the batch in the same way, unless Batch.Wait has it stay.
func (a *Agent) Run(ctx context.Context, batch Batch) (Summary, error) {
	if err := refuseGuard(a.Project()); err != nil {
		return Summary{}, err
	}
	if batch.outlastsPause() {
		return a.runThroughPauses(ctx, batch)
	}
	return a.runUnlessPaused(ctx, batch)
}

func (a *Agent) runBatch(ctx context.Context, batch Batch) (Summary, error) {
	alive, release := a.untilKilled(ctx)
	defer release()
	source, err := a.openInput(alive, batch, a.executor.Bindings)
	if err != nil {
		return a.withoutInput(ctx, err)
	}
	session, err := a.begin(ctx, batch.Options, source.name, source.rule)
	if err != nil {
		source.close()
		if errors.Is(err, context.Canceled) {
			return Summary{Stopped: errInterrupted.why}, a.Err()
		}
		return Summary{}, err
	}
	b := &batchRun{Batch: batch, agent: a, session: session, source: source}
	complete, err := b.runAnnounced(alive)
	if source.rule != runs.ByKey && !batch.DryRun {
		a.releaseLater(func(tx *store.Tx) { session.pass.Finish(tx, b.wholeInput) })
	}
	summary, finishErr := session.Finish()
	if err == nil && alive.Err() == nil {
		err = session.maintain(context.WithoutCancel(ctx))
	}
	switch {
	case ctx.Err() != nil && (!complete || summary.Waiting > 0):
		summary.Stopped = errInterrupted.why
	case complete:
		if summary.Waiting == 0 { // otherwise the cause is worth saying, although the input ended first
			summary.Stopped = ""
		}
		if err == nil {
			err = session.again.missing()
		}
	}
	return summary, cmp.Or(a.Err(), err, finishErr)
}

// withoutInput ends a batch whose input could not be opened. A service that is out of order only stops it, as it parks a run.
func (a *Agent) withoutInput(ctx context.Context, err error) (Summary, error) {
	unread, isService := errors.AsType[*bind.InputError](err)
	switch {
	case !isService:
		return Summary{}, err
	case a.Err() != nil:
		return Summary{}, a.Err()
	case ctx.Err() != nil:
		return Summary{Stopped: errInterrupted.why}, nil //nolint:nilerr // an interruption is no failure of the input
	case unread.MayPass:
		return Summary{Stopped: unread.Error(), retryAfter: unread.RetryAfter}, nil
	}
	return Summary{}, err
}

// Repeat runs a batch, and again a rest after each end, until ctx ends or the agent is killed or dies. With no rest it runs once.
func (a *Agent) Repeat(ctx context.Context, rest time.Duration, batch Batch, each func(Summary)) error {
	alive, release := a.untilKilled(ctx)
	defer release()
	batch.repeats = rest > 0
	for {
		summary, err := a.Run(ctx, batch)
		if err == nil || summary.Runs() > 0 {
			each(summary)
		}
		if err != nil || rest == 0 {
			return err
		}
		if !action.Sleep(alive, max(rest, summary.retryAfter)) {
			return a.Err()
		}
	}
}

// untilKilled returns a context that a kill ends too.
func (a *Agent) untilKilled(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(a.executor.Watcher.Context(), cancel)
	return ctx, func() { stop(); cancel() }
}

// batchRun is a Batch under way.
type batchRun struct {
	Batch
	agent     *Agent
	session   *Session
	source    *recordSource
	locator   *locator // nil if no record needs one
	awaited   *awaited // nil without Wait
	postponed []Result // the runs that go last: see outages.go
	// wholeInput says that every record has had its turn, and interrupted that one of them was cut short.
	wholeInput  bool
	interrupted atomic.Bool
	// metElsewhere says that a record was skipped because another process had its key, and so must be listed again.
	metElsewhere atomic.Bool
	reporting    sync.Mutex // held while the caller is told something
	streamNote   sync.Once
}

// run reports whether it started all that there was to start.
func (b *batchRun) run(ctx context.Context) (complete bool, err error) {
	var finishWaiting func(inputComplete bool) ([]Result, bool, error)
	if b.Wait {
		finishWaiting = b.startWaiting(ctx)
	}
	b.session.outages.allowPostponing(true)
	complete, err = b.runInput(ctx)
	b.wholeInput = complete && !b.interrupted.Load()
	if complete && !b.DryRun && !b.metElsewhere.Load() {
		err = b.agent.keepCursor(ctx, b.source)
		complete = err == nil
	}
	if complete && !b.DryRun && !b.onlyInput {
		complete, err = b.drive(ctx, b.leftovers(ctx), func() {})
	}
	b.session.outages.allowPostponing(false)
	if complete {
		complete, err = b.resumePostponed(ctx)
	}
	var unanswered []Result
	if b.Wait {
		var waitErr error
		unanswered, complete, waitErr = finishWaiting(complete)
		err = cmp.Or(err, waitErr)
	}
	for _, result := range slices.Concat(b.postponed, unanswered) {
		reportErr := b.report(&result)
		err = cmp.Or(err, reportErr)
	}
	return complete, err
}

func (b *batchRun) drive(ctx context.Context, next func() (*task, error), release func()) (bool, error) {
	p := &pipeline{next: b.throughPauses(next), release: release, enough: b.session.outages.enough, deliver: b.deliver}
	if b.Wait {
		p.keep = b.awaited.keep
	}
	return p.run(ctx, cmp.Or(b.Jobs, DefaultJobs))
}

// runInput gives each record its turn. Those that only the end of the input can place have theirs after the others.
func (b *batchRun) runInput(ctx context.Context) (complete bool, err error) {
	if !b.DryRun && !b.session.pass.Busy {
		if b.locator, err = b.agent.openLocator(context.WithoutCancel(ctx), b.source); err != nil {
			b.source.close()
			return false, err
		}
		defer b.locator.close()
	}
	complete, err = b.drive(ctx, b.tasks(b.nextRecord), b.source.close)
	if !complete || b.locator == nil {
		return complete, err
	}
	if err := b.locator.end(ctx); err != nil {
		return false, err
	}
	complete, err = b.drive(ctx, b.tasks(b.locator.nextAside), func() {})
	if !complete || err != nil {
		return complete, err
	}
	return true, b.locator.finish(ctx)
}

func (b *batchRun) nextRecord() (namedRecord, error) {
	record, err := b.source.next()
	if err != nil {
		return namedRecord{}, err
	}
	if b.source.rule == runs.ByKey && record.Key == "" && record.Err == nil {
		record.Err = errors.New("the record has no key")
	}
	b.session.again.meet(record.Key)
	return b.locator.name(record)
}

func (b *batchRun) tasks(next func() (namedRecord, error)) func() (*task, error) {
	return func() (*task, error) {
		record, err := next()
		if err != nil {
			return nil, err
		}
		return &task{key: record.Key, run: func(ctx context.Context) (Result, error) { return b.runRecord(ctx, record) }}, nil
	}
}

func (b *batchRun) runRecord(ctx context.Context, record namedRecord) (Result, error) {
	if record.number == 0 {
		return b.session.Run(ctx, record.Record)
	}
	var location runs.Location
	locate := func(tx *store.Tx) (_ input.Place, err error) {
		location, err = b.locator.locate(tx, record)
		return location.Place, err
	}
	result, err := b.session.runFrom(ctx, record.Record, origin{locate: locate})
	if err != nil || location.Slot != "" {
		return result, err
	}
	if b.source.name == "-" { // a stream may go on for long, and what waits for its end must not seem to be lost
		b.streamNote.Do(func() {
			b.agent.config.Warn("some records equal those of an earlier input, and wait for the end of standard input; " +
				"under [input], `key` or `repeat = true` spares them that")
		})
	}
	if err := b.locator.setAside(record); err != nil || location.Parked == "" {
		return result, err
	}
	// Whichever record this turns out to be, its twin's run is due, and earlier than the records that follow.
	if resumed, err := b.session.Resume(ctx, location.Parked); err != nil || !resumed.Skipped() {
		return resumed, err
	}
	return result, nil
}

func (b *batchRun) resumption(id string) *task {
	return &task{run: func(ctx context.Context) (Result, error) { return b.session.Resume(ctx, id) }}
}

// leftovers gives the unfinished runs that the input did not lead to, such as those on a file that is gone.
func (b *batchRun) leftovers(ctx context.Context) func() (*task, error) {
	const pageSize = 256
	var page []string
	after := ""
	return func() (*task, error) {
		if len(page) == 0 {
			err := b.agent.store.View(context.WithoutCancel(ctx), b.agent.id, func(tx *store.Tx) (err error) {
				page, err = b.session.pass.Leftovers(tx, after, pageSize)
				return err
			})
			if err != nil || len(page) == 0 {
				return nil, cmp.Or(err, io.EOF)
			}
		}
		after, page = page[0], page[1:]
		task := b.resumption(after)
		task.quiet = true
		return task, nil
	}
}

// resumePostponed leaves in b.postponed the runs that the batch stopped short of.
func (b *batchRun) resumePostponed(ctx context.Context) (complete bool, err error) {
	if len(b.postponed) == 0 {
		return true, nil
	}
	slices.SortStableFunc(b.postponed, func(x, y Result) int { return x.postponed.Compare(y.postponed) })
	due, resumed := b.postponed, make([]bool, len(b.postponed))
	next := 0
	complete, err = b.drive(ctx, func() (*task, error) {
		if next == len(due) {
			return nil, io.EOF
		}
		at := next
		next++
		return &task{run: func(ctx context.Context) (Result, error) {
			resumed[at] = true
			return b.session.Resume(ctx, due[at].Run)
		}}, nil
	}, func() {})
	b.postponed = nil
	for at := range due {
		if !resumed[at] {
			b.postponed = append(b.postponed, due[at])
		}
	}
	return complete, err
}

func (b *batchRun) deliver(result *Result) error {
	if result.Disposition == runs.Elsewhere {
		b.metElsewhere.Store(true)
	}
	if result.Status == journal.Waiting && result.WaitsFor == runs.ForNothing && !result.Skipped() {
		b.interrupted.Store(true)
	}
	if result.Status == journal.Waiting && !result.postponed.IsZero() {
		b.postponed = append(b.postponed, *result)
		return nil
	}
	return b.report(result)
}

func (b *batchRun) report(result *Result) error {
	b.reporting.Lock()
	defer b.reporting.Unlock()
	b.session.tally.count(result)
	if b.OnProgress != nil && b.source.progress != nil {
		b.OnProgress(b.source.progress())
	}
	if b.OnResult == nil {
		return nil
	}
	return b.OnResult(result)
}
