package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// writeSummary closes a batch.
func writeSummary(w io.Writer, agent string, s *host.Summary, dryRun bool) {
	line := func(format string, args ...any) { fmt.Fprintln(w, source.Printable(fmt.Sprintf(format, args...))) }
	line("%s: %s%s", agent, diag.Plural(s.Runs(), "run"),
		inBrackets(counts{{s.Done, "done"}, {s.Failed, "failed"}, {s.Waiting, "waiting"}, {s.Killed, "killed"}}))
	if s.Unmet > 0 {
		line("goal unmet: %s; `agentl runs %s --outcome unmet` lists them", diag.Plural(s.Unmet, "run"), agent)
	}
	if s.Held > 0 {
		line("held: %s; add `--again held` to run them all, or `--skip-held` to skip them all", diag.Plural(s.Held, "record"))
	}
	skipped := counts{{s.Finished, "run before"}, {s.Elsewhere, "running in another process"}, {s.Dropped, "held"}}
	if skipped.total() > 0 {
		line("skipped: %s%s", diag.Plural(skipped.total(), "record"), inBrackets(skipped))
	}
	calls := counts{
		{s.Calls[host.CallDone], "done"}, {s.Calls[host.CallRefused], "refused"}, {s.Calls[host.CallWaiting], "waiting"},
		{s.Calls[host.CallFailed], "failed"}, {s.Calls[host.CallInDoubt], "in doubt"},
	}
	if dryRun {
		calls[0].what = "that a real run would carry out"
	}
	if calls.total() > 0 {
		line("actions: %d%s", calls.total(), inBrackets(calls))
	}
	if s.Oracle.Requests > 0 {
		line("oracle: %s", oracleUseText(&s.Oracle))
	}
	if s.Shadow.Requests > 0 {
		line("shadow: %s", oracleUseText(&s.Shadow))
	}
	if s.Tools.Requests > 0 {
		line("model use by tools: %s", oracleUseText(&s.Tools))
	}
	for _, field := range slices.Sorted(maps.Keys(s.Agreement)) {
		a := s.Agreement[field]
		line("agreement on %s: %d of %d (%.0f%%)", field, a.Same, a.Compared, 100*float64(a.Same)/float64(a.Compared))
	}
	if s.Stopped != "" {
		line("stopped early: %s", s.Stopped)
	}
	if s.Paused {
		line("after `agentl resume`, the same command takes up what is left")
	} else if s.Killed == 0 && (s.Waiting > s.Held || s.Stopped != "") {
		line("the same command takes up what is left")
	}
}

func oracleUseText(use *host.OracleUse) string {
	text := diag.Plural(use.Requests, "request")
	if use.Scripted {
		text += " with scripted answers"
	} else if len(use.Models) > 0 {
		text += " to " + strings.Join(slices.Sorted(maps.Keys(use.Models)), " and ")
	}
	text += inBrackets(counts{{use.Unanswered, "unanswered"}, {use.Unmatched, "matched no line of the script"}})
	if use.Calls > 0 {
		text += fmt.Sprintf(", %d tokens in and %d out, %s each", use.InputTokens, use.OutputTokens,
			(use.Latency / time.Duration(use.Requests)).Round(100*time.Microsecond))
	}
	if use.Cost > 0 {
		text += ", " + use.Cost.String()
	}
	return text
}

type counts []struct {
	n    int
	what string
}

func (cs counts) total() (sum int) {
	for _, c := range cs {
		sum += c.n
	}
	return sum
}

// inBrackets lists the counts that are not zero, or nothing.
func inBrackets(cs counts) string {
	var parts []string
	for _, c := range cs {
		if c.n > 0 {
			parts = append(parts, fmt.Sprint(c.n, " ", c.what))
		}
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
