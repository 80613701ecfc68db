package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// historyReport prints each call as it is found.
type historyReport interface {
	call(admin.ComparedCall) error
	end(admin.Comparison) error
}

func diffHistory(c *cli.Context, old, next *project.Project) error {
	out := bufio.NewWriter(c.App.Writer)
	defer out.Flush() // run sees a failed write
	var report historyReport = historyText{out}
	if wantsJSON(c) {
		report = &historyJSON{out: out}
	}
	return withState(c, func(state *admin.State) error {
		totals, err := state.CompareHistory(c.Context, c.String("history"), old, next, report.call)
		if err == nil {
			err = report.end(totals)
		}
		if err == nil && totals.Same < totals.Calls {
			return statusFindings
		}
		return err
	})
}

type historyText struct{ out io.Writer }

func (h historyText) call(call admin.ComparedCall) error {
	heading := fmt.Sprintf("%s  run %s  %s", call.Time.UTC().Format(time.RFC3339), call.Run, callText(call.Tool, call.Args, inFull))
	_, err := fmt.Fprintf(h.out, "%s\n  old  %s\n  new  %s\n\n",
		color.New(color.Bold).Sprint(source.Printable(heading)), rulingText(call.Old), rulingText(call.New))
	return err
}

func rulingText(ruling admin.Ruling) string {
	why := ruling.Why
	if ruling.Quorums != nil {
		why = "for " + ruling.Quorums.String() + ": " + why
	}
	return fmt.Sprintf("%-9s  %s", ruling.Verdict, source.Printable(why))
}

func (h historyText) end(totals admin.Comparison) error {
	fmt.Fprintf(h.out, "%s: %d same, %d tighter, %d looser, %d undecided\n",
		diag.Plural(totals.Calls, "recorded call"), totals.Same, totals.Tighter, totals.Looser, totals.Undecided)
	if totals.Unlike > 0 {
		fmt.Fprintf(h.out, "the old version itself decides %d of them otherwise than the record does\n", totals.Unlike)
	}
	fmt.Fprintln(h.out, "assuming that:")
	for _, assumption := range admin.HistoryAssumptions {
		fmt.Fprintln(h.out, " ", assumption)
	}
	return nil // run sees a failed write
}

// historyJSON writes one object, of which no more than a call is held in memory.
type historyJSON struct {
	out     io.Writer
	written int
}

func (h *historyJSON) call(call admin.ComparedCall) error {
	before := ","
	if h.written == 0 {
		before = `{"calls":[`
	}
	h.written++
	text, err := json.Marshal(call)
	if err == nil {
		_, err = fmt.Fprintf(h.out, "%s%s", before, text)
	}
	return err
}

func (h *historyJSON) end(totals admin.Comparison) error {
	if h.written == 0 {
		fmt.Fprint(h.out, `{"calls":[`)
	}
	rest, err := json.Marshal(struct {
		Totals      admin.Comparison `json:"totals"`
		Assumptions []string         `json:"assumptions"`
	}{totals, admin.HistoryAssumptions})
	if err == nil {
		_, err = fmt.Fprintf(h.out, "],%s\n", rest[len("{"):])
	}
	return err
}
