package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// ErrFlood is the cause for which a program that prints without end is stopped.
var ErrFlood = fmt.Errorf("it printed more than the limit of %d MiB", value.MaxBytes>>20)

// ExitError is the error of a program that ran and did not exit with 0.
type ExitError struct {
	Code   int    // -1 after a signal
	Signal string // its name
	Said   string // the end of its standard error
	Hint   string

	stderr tail
}

// Explain parts what the host knows from what the program said, and takes a run's secrets out of that.
// With nil, only those of the host file are out.
func (e *ExitError) Explain(secrets *secret.Set) (cause, said string) {
	bare := ExitError{Code: e.Code, Signal: e.Signal}
	said = e.Said
	if secrets != nil {
		said = e.stderr.text(secrets)
	}
	if said == "" {
		bare.Hint = e.Hint
	} else if e.Hint != "" {
		said += "; " + e.Hint
	}
	return bare.Error(), said
}

// Stderr returns the end of the program's standard error as it was written, with any secrets.
func (e *ExitError) Stderr() string { return string(e.stderr.last) }

func (e *ExitError) Error() string {
	text := fmt.Sprintf("exit status %d", e.Code)
	if e.Signal != "" {
		text = "ended by a signal (" + e.Signal + ")"
	}
	if e.Said != "" {
		text += ": " + e.Said
	}
	if e.Hint != "" {
		text += "; " + e.Hint
	}
	return text
}

// Process is a running program.
type Process struct {
	Input  io.WriteCloser
	Output io.ReadCloser

	stop  context.CancelCauseFunc
	ended chan struct{}
	err   error

	program *Program
	traffic traffic
}

// drainTime is how long a pipe is still read after an unconfined program has left it open in a child.
const drainTime = time.Second

// Start runs the program, with one more NAME=value, until it ends, ctx ends or the sandbox is cut.
// The caller closes the Input and the Output.
func (p *Program) Start(ctx context.Context, call Call) (*Process, error) {
	ours, theirs, err := pipes()
	if err != nil {
		return nil, notStarted(err)
	}
	ctx, leave := p.sandbox.Within(ctx)
	ctx, stop := context.WithCancelCause(ctx)
	process := &Process{
		Input: fencedWriter{WriteCloser: ours[0], sandbox: p.sandbox}, Output: ours[1], stop: stop, ended: make(chan struct{}), program: p,
	}
	var said tail
	var draining sync.WaitGroup
	draining.Go(func() {
		_, _ = io.Copy(&said, ours[2])
		ours[2].Close()
	})
	go func() {
		defer close(process.ended)
		defer leave()
		exit, err := p.execute(ctx, call, theirs, &process.traffic)
		late := time.AfterFunc(drainTime, func() { ours[2].Close() })
		draining.Wait()
		late.Stop()
		process.err = err
		if err == nil && exit.code != 0 {
			lastWords := said.text(p.sandbox.config.Host.Secrets())
			hint := p.hint(&process.traffic, string(said.last))
			process.err = &ExitError{Code: exit.code, Signal: exit.signal, Said: lastWords, Hint: hint, stderr: said}
		}
	}()
	return process, nil
}

// Stop ends the program and all that it started.
func (p *Process) Stop(cause error) { p.stop(cause) }

// Wait returns when the program has ended: nil, an *ExitError, an error that wraps ErrNotStarted, or the cause for which it was stopped.
func (p *Process) Wait() error {
	<-p.ended
	return p.err
}

// Run gives the program its input and returns what it printed, with a *BlockedError or else the error of Wait.
func (p *Program) Run(ctx context.Context, call Call, input []byte) ([]byte, error) {
	process, err := p.Start(ctx, call)
	if err != nil {
		return nil, err
	}
	var output []byte
	var copying sync.WaitGroup
	copying.Go(func() {
		_, _ = process.Input.Write(input) // a program need not read it
		// A program whose input was held back must not take the end of it for a call with no arguments.
		if err := p.sandbox.Err(); err != nil {
			process.Stop(err)
			return
		}
		process.Input.Close()
	})
	copying.Go(func() {
		if output, _ = io.ReadAll(io.LimitReader(process.Output, value.MaxBytes+1)); len(output) > value.MaxBytes {
			process.Stop(ErrFlood)
		}
	})
	err = process.Wait()
	process.Input.Close()
	late := time.AfterFunc(drainTime, func() { process.Output.Close() })
	copying.Wait()
	late.Stop()
	process.Output.Close()
	if refusal := process.Blocked(); refusal != nil {
		return output, &BlockedError{Refusal: refusal}
	}
	return output, err
}

func pipes() (ours, theirs standardFiles, err error) {
	var failures [3]error
	theirs[0], ours[0], failures[0] = os.Pipe()
	ours[1], theirs[1], failures[1] = os.Pipe()
	ours[2], theirs[2], failures[2] = os.Pipe()
	if err = errors.Join(failures[:]...); err != nil {
		ours.close()
		theirs.close()
	}
	return ours, theirs, err
}

// tail keeps the end of what is written to it.
type tail struct{ last []byte }

const (
	// MostSaid is how much of the text of a failure is searched for secrets.
	MostSaid  = 1 << 20
	tailShown = 400
)

func (t *tail) Write(p []byte) (int, error) {
	t.last = append(t.last, p...)
	t.last = t.last[max(0, len(t.last)-MostSaid):]
	return len(p), nil
}

// text hides secrets before it shortens, since half a secret would no longer be recognised.
func (t *tail) text(secrets *secret.Set) string {
	if len(t.last) == MostSaid && secrets.GuardsData() {
		return secret.Withheld
	}
	text := strings.Join(strings.Fields(secrets.Hide(string(t.last))), " ")
	if len(text) > tailShown {
		text = "…" + text[len(text)-tailShown:]
	}
	return strings.ToValidUTF8(text, "")
}
