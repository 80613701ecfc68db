package main

import (
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/fatih/color"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// How many characters of a value an account shows.
const (
	briefly   = 48
	readWidth = 90
	atLength  = 1000
	inFull    = math.MaxInt
)

// writeAccount tells a run in a few lines: what was judged, what was done, and which rule decided.
func writeAccount(w io.Writer, account *host.Account, width int) {
	title := account.Key
	if title == "" && account.Line > 0 {
		title = fmt.Sprint("line ", account.Line)
	}
	heading := []string{paint(string(account.Status), 0)}
	if title != "" {
		heading = []string{color.New(color.Bold).Sprint(source.Printable(title)), heading[0]}
	}
	if account.Run != "" {
		heading = append(heading, color.HiBlackString("run "+account.Run))
	}
	fmt.Fprintln(w, strings.Join(heading, "  "))
	if account.ErasedBy != 0 {
		writeEntry(w, "erased", fmt.Sprintf("its outside text is gone, by record %d of the chain", account.ErasedBy))
	}
	for _, read := range account.Read {
		writeEntry(w, "read", read.Name+" = "+valueText(read.Value, max(width, readWidth)))
	}
	for _, why := range account.Withheld {
		writeDetail(w, why)
	}
	if len(account.Judgments) > 0 {
		writeEntry(w, "judged", judgmentsText(account.Judgments, width))
	}
	for _, cause := range account.Unanswered {
		writeDetail(w, "no answer: "+cause)
	}
	if account.Status == host.Done && len(account.Calls)+len(account.Notices) == 0 && account.Why == "" {
		fmt.Fprintln(w, "  nothing to do")
	}
	for calls := account.Calls; len(calls) > 0; {
		times := 1
		for times < len(calls) && sameCall(&calls[0], &calls[times]) {
			times++
		}
		writeCall(w, &calls[0], times, account.DryRun, width)
		calls = calls[times:]
	}
	if account.SensorSaid != "" {
		writeEntry(w, "sensor", account.SensorSaid)
	}
	for _, notice := range account.Notices {
		writeEntry(w, "notice", notice)
	}
	for _, fault := range account.Errors {
		writeEntry(w, "error", fault)
	}
	if last := len(account.Calls) - 1; account.Why != "" && (last < 0 || account.Calls[last].Outcome != host.CallWaiting) {
		writeEntry(w, stopLabel(account), account.Why)
	}
	if account.Has(host.OutcomeUnmet) {
		writeEntry(w, "unmet", "the run ended without reaching its goal")
	}
	if account.Has(host.OutcomeHeld) {
		writeEntry(w, "next", fmt.Sprintf("`agentl run FILE --again %s` runs it, and `agentl cancel %[1]s` skips it", account.Run))
	}
}

func stopLabel(account *host.Account) string {
	if account.Has(host.OutcomeHeld) {
		return "held"
	}
	return "stopped"
}

func sameCall(a, b *host.Call) bool {
	return a.Tool == b.Tool && a.Outcome == b.Outcome && a.Why == b.Why && a.Detail == b.Detail && value.Identical(a.Args, b.Args)
}

func writeCall(w io.Writer, call *host.Call, times int, dryRun bool, width int) {
	label, text := strings.ReplaceAll(string(call.Outcome), "_", " "), callText(call.Tool, call.Args, width)
	if dryRun && call.Outcome == host.CallDone {
		label = "would do"
	}
	if times > 1 {
		text += fmt.Sprintf(", %d times", times)
	}
	writeEntry(w, label, text)
	switch {
	case call.By == "":
		writeDetail(w, call.Why)
	case call.Detail == "":
		writeDetail(w, string(call.By)+": "+call.Why)
	}
	if call.Detail != "" && !dryRun {
		writeDetail(w, "tool: "+call.Detail)
	}
}

// writeNextStep says what a parked run needs from its owner.
func writeNextStep(w io.Writer, result *host.Result) {
	last := len(result.Calls) - 1
	if result.InDoubt() {
		writeEntry(w, "next", fmt.Sprintf("find out, then `agentl resolve %s --done` or `--not-done`", result.Run))
	} else if result.WaitsFor == host.ForHuman && last >= 0 && result.Calls[last].Outcome == host.CallWaiting {
		call, step := result.Calls[last], "`agentl approve %s` or `agentl reject %[1]s`"
		if call.AsksGroup && call.AsksOwner {
			step = "`agentl approve %s --key FILE` by each approver, and without `--key` by the owner; " +
				"`agentl approvals` shows who is missing"
		} else if call.AsksGroup {
			step = "`agentl approve %s --key FILE` by each approver; `agentl approvals` shows who is missing"
		}
		writeEntry(w, "next", fmt.Sprintf(step, call.Request))
	}
}

func callText(tool string, args value.Value, width int) string {
	parts := make([]string, len(args.Fields()))
	for i, arg := range args.Fields() {
		parts[i] = arg.Name + ": " + valueText(arg.Value, width)
	}
	return tool + "(" + strings.Join(parts, ", ") + ")"
}

func valueText(v value.Value, width int) string {
	if v.Kind() == value.KindString {
		return value.String(source.Shorten(v.Str(), width)).String()
	}
	return source.Shorten(v.String(), width)
}

func judgmentsText(judgments host.Judgments, width int) string {
	parts := make([]string, len(judgments))
	for i, j := range judgments {
		parts[i] = j.Field + " = " + valueText(j.Value.Value, width)
		if !j.Value.Defined() {
			parts[i] = j.Field + " unanswered"
		}
		switch {
		case j.NoAnswer != "" && j.Value.Defined():
			parts[i] = j.Field + " unanswered (the default is " + valueText(j.Value.Value, width) + ")"
		case j.Abstained && j.P != nil:
			parts[i] += fmt.Sprintf(" (abstained at p %.4g)", *j.P)
		case j.Abstained:
			parts[i] += " (abstained)"
		case j.P != nil:
			parts[i] += fmt.Sprintf(" (p %.4g)", *j.P)
		}
	}
	return strings.Join(parts, ", ")
}

const labelWidth = 9

func writeEntry(w io.Writer, label, text string) {
	fmt.Fprintf(w, "  %s%s\n", paint(label, labelWidth), source.Printable(text))
}

func writeDetail(w io.Writer, text string) {
	fmt.Fprintf(w, "  %*s%s\n", labelWidth, "", color.HiBlackString("%s", source.Printable(text)))
}

// paint pads a label and colours it by what it means.
func paint(label string, width int) string {
	padded := fmt.Sprintf("%-*s", width, label)
	switch label {
	case "done", "would do":
		return color.GreenString("%s", padded)
	case "refused", "lapsed", "waiting", "notice", "next", "held", "unmet":
		return color.YellowString("%s", padded)
	case "failed", "error", "killed", "in doubt":
		return color.RedString("%s", padded)
	}
	return padded
}
