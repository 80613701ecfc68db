package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/fatih/color"
	"github.com/schollz/progressbar/v3"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// barDelay keeps a short batch from flashing a progress bar.
const barDelay = 300 * time.Millisecond

// runScreen is all that `run` prints. Its lock keeps results, the bar and prompts from tearing each other.
type runScreen struct {
	c *cli.Context

	mu       sync.Mutex
	buffer   bytes.Buffer
	terminal bool // standard error is one
	began    time.Time
	bar      *progressbar.ProgressBar
	results  int
	ran      bool
	typed    keyboard
}

func newRunScreen(c *cli.Context) *runScreen {
	return &runScreen{c: c, terminal: term.IsTerminal(int(os.Stderr.Fd())), began: time.Now()}
}

func (s *runScreen) batch() host.Batch {
	c := s.c
	batch := host.Batch{
		Options: host.Options{
			Ticks: c.Int("ticks"), Again: *c.Generic("again").(*repeated), SkipHeld: c.Bool("skip-held"), DryRun: c.Bool("dry-run"),
		},
		Input: c.String("input"), Jobs: c.Int("jobs"), Wait: c.Bool("wait"), OnResult: s.result,
		OnWait: func(runs int) {
			s.note(fmt.Sprintf("waiting for a human on %s; `agentl approvals` lists what is asked", diag.Plural(runs, "run")))
		},
	}
	if c.Bool("trace") {
		batch.Trace = func(run, line string) { s.aside(run + "  " + line) }
	}
	if s.terminal && !c.Bool("trace") && !c.Bool("quiet") {
		batch.OnProgress = s.progress
	}
	return batch
}

func (s *runScreen) result(result *host.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.results++
	if result.Skipped() {
		return nil
	}
	s.ran = true
	if s.c.Bool("quiet") && result.Status == host.Done && !result.Has(host.OutcomeUnmet) && !result.Has(host.OutcomeLapsed) {
		return nil
	}
	if wantsJSON(s.c) {
		s.clearBarFor(os.Stdout)
		return printJSON(s.c, result)
	}
	s.buffer.Reset()
	writeAccount(&s.buffer, &result.Account, briefly)
	writeNextStep(&s.buffer, result)
	s.buffer.WriteByte('\n')
	s.clearBarFor(os.Stdout)
	_, err := s.buffer.WriteTo(s.c.App.Writer)
	return err
}

func (s *runScreen) clearBarFor(out *os.File) {
	if s.bar != nil && term.IsTerminal(int(out.Fd())) {
		_ = s.bar.Clear()
	}
}

func (s *runScreen) progress(done, total int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bar == nil {
		if time.Since(s.began) < barDelay {
			return
		}
		if total == 0 {
			total = -1
		}
		s.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(os.Stderr), progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), progressbar.OptionSetPredictTime(true))
	}
	s.bar.Describe(diag.Plural(s.results, "record"))
	// The input is read ahead of its results, so the last byte is no sign of the end.
	if total > 0 {
		done = min(done, total-1)
	}
	_ = s.bar.Set64(done)
}

// aside prints a line that is safe already on standard error.
func (s *runScreen) aside(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clearBarFor(os.Stderr)
	_, _ = io.WriteString(s.c.App.ErrWriter, line+"\n")
}

func (s *runScreen) note(text string) { s.aside(color.CyanString("note: ") + source.Printable(text)) }

func (s *runScreen) warn(text string) {
	s.aside(color.YellowString("warning: ") + source.Printable(text))
}

func (s *runScreen) summarise(agent string, summary *host.Summary) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clearBarFor(os.Stderr)
	out := s.c.App.Writer
	if wantsJSON(s.c) {
		out = s.c.App.ErrWriter // standard output holds one line a run, and nothing else
	}
	writeSummary(out, agent, summary, s.c.Bool("dry-run"))
	s.bar, s.results, s.began = nil, 0, time.Now()
}
