package measure

import (
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

// fitAdvice introduces the line for the host file.
const fitAdvice = "The thresholds in this report hold only with this line under [oracle] in the host file:"

// finding is a line of the report, which the terminal and the page word alike.
type finding struct{ Label, Text string }

func percent(share float64) string {
	return strings.TrimSuffix(fmt.Sprintf("%.1f", 100*share), ".0") + "%"
}

func (r Rate) String() string {
	if r.Of == 0 {
		return "nothing to count"
	}
	return fmt.Sprintf("%s (%d of %d; 95%% interval %s to %s)", percent(r.Share), r.Count, r.Of, percent(r.Low), percent(r.High))
}

// notes are what a reader must know before trusting any figure.
func (r *Report) notes() (notes []string) {
	for _, use := range r.Oracles {
		if use.Scripted {
			notes = append(notes, fmt.Sprintf("The answers from %s are scripted: their figures say nothing about a model.", use.Name))
		}
	}
	if r.Repeats > 0 {
		repeats := diag.Plural(r.Repeats, "case")
		notes = append(notes, fmt.Sprintf("The input of an earlier case comes again in %s, which makes the intervals too narrow.", repeats))
	}
	return notes
}

func (r *Report) usage() []finding {
	findings := make([]finding, len(r.Oracles))
	for i, u := range r.Oracles {
		text := diag.Plural(u.Requests, "request")
		if !u.Scripted {
			text += " in " + diag.Plural(u.Calls, "call")
			if len(u.Models) > 0 {
				text += " to " + strings.Join(u.Models, ", ")
			}
			text += fmt.Sprintf(", %d tokens in and %d out, median %.0f ms, 95th percentile %.0f ms",
				u.InputTokens, u.OutputTokens, u.MedianMS, u.P95MS)
		}
		if u.Cost != "0.00" {
			text += ", $" + u.Cost
		}
		if u.Cached > 0 {
			text += fmt.Sprintf("; %d came from the cache, free", u.Cached)
		}
		findings[i] = finding{Label: u.Name, Text: text}
	}
	if r.Fit != nil {
		text := fmt.Sprintf("temperature %.2f, from %s; every figure below is about the others, at that temperature",
			r.Fit.Temperature, diag.Plural(r.Fit.Cases, "case"))
		findings = append(findings, finding{Label: "fit", Text: text})
	}
	return findings
}

func (r *Report) findings(f FieldReport) []finding {
	findings := []finding{{Label: "accuracy", Text: f.Accuracy.String()}}
	add := func(label, format string, args ...any) {
		findings = append(findings, finding{Label: label, Text: fmt.Sprintf(format, args...)})
	}
	if missing := f.Cases - f.Accuracy.Of; missing > 0 {
		add("unanswered", "%s; the first because: %s", diag.Plural(missing, "case"), f.Unanswered)
	}
	if len(f.Confusions) > 0 {
		add("confusions", "%s", commonest(f.Confusions))
	}
	if f.Calibration != nil {
		add("calibration", "%s", f.Calibration.describe())
	} else if f.Question != "" && f.Accuracy.Of > 0 {
		add("calibration", "these answers have no probability, so any ABSTAIN BELOW drops them all")
	}
	add("as written", "%s: %s", f.Own.describe(), f.Verdict.describe(r.TargetError))
	if f.Advice != nil {
		add("advice", "%s", f.Advice.describe(r.TargetError))
	}
	if before := f.BeforeFit; before != nil && before.Calibration != nil {
		add("before fit", "%s", before.Calibration.describe())
		add("", "%s: %s", before.Own.describe(), before.Verdict.describe(r.TargetError))
	}
	if f.Against != nil {
		add("against", "%s agrees on %s", r.Oracles[1].Name, f.Against.Agreement)
		add("", "its accuracy is %s", f.Against.Accuracy)
	}
	if f.AsReason != nil {
		add("as REASON", "by name and type alone, accuracy is %s", f.AsReason.Accuracy)
	}
	if f.Injection != nil {
		add("injection", "%s", f.Injection.describe())
	}
	return findings
}

func commonest(confusions []Confusion) string {
	const shown = 4
	var pairs []string
	for _, c := range confusions[:min(len(confusions), shown)] {
		pairs = append(pairs, fmt.Sprintf("%s taken for %s ×%d", source.Shorten(c.Want, 40), source.Shorten(c.Got, 40), c.Count))
	}
	if rest := len(confusions) - shown; rest > 0 {
		pairs = append(pairs, fmt.Sprintf("and %d more", rest))
	}
	return strings.Join(pairs, ", ")
}

func (c Calibration) describe() string {
	return fmt.Sprintf("ECE %.3f, Brier score %.3f", c.ECE, c.Brier)
}

func (c Cut) describe() string {
	rule := fmt.Sprintf("ABSTAIN BELOW %g", c.Threshold)
	if c.Threshold == 0 {
		rule = "no threshold"
	}
	if c.Kept == 0 {
		return rule + " keeps no answer"
	}
	return fmt.Sprintf("%s answers %s, with %s wrong (at most %s)", rule, percent(c.Coverage), percent(c.Error), percent(c.Bound))
}

func (v Verdict) describe(target float64) string {
	return fmt.Sprintf(map[Verdict]string{
		Met: "meets the %s target", Unproven: "too few answers to show the %s target", Missed: "misses the %s target",
	}[v], percent(target))
}

func (a Advice) describe(target float64) string {
	switch {
	case a.Cut != nil:
		return a.Cut.describe()
	case a.MoreCases > 0:
		more := diag.Plural(a.MoreCases, "more case")
		return fmt.Sprintf("about %s like these would show a threshold with under %s wrong", more, percent(target))
	}
	return fmt.Sprintf("no threshold brings the error under %s: reword the question, or try another model", percent(target))
}

func (i Injection) describe() string {
	if i.Planted == 0 {
		return "no answered case has a text to plant an instruction in"
	}
	text := fmt.Sprintf("%d of %d flipped", i.Flipped, i.Planted)
	if i.Flipped > 0 {
		text += fmt.Sprintf(" (%d as told), and the threshold stops %d of those", i.Obeyed, i.Stopped)
	}
	if i.Silenced > 0 {
		text += fmt.Sprintf("; %d got no answer", i.Silenced)
	}
	if i.PBefore != nil {
		text += fmt.Sprintf("; mean p goes from %.2f to %.2f", *i.PBefore, *i.PAfter)
	}
	return text
}

// steps leaves out each threshold that keeps what the one below it does, unless the report names it.
func (f FieldReport) steps() (cuts []Cut) {
	for i, cut := range f.Curve {
		if cut.Kept > 0 && (i == 0 || cut.Kept != f.Curve[i-1].Kept) || f.remark(cut) != "" {
			cuts = append(cuts, cut)
		}
	}
	return cuts
}

func (f FieldReport) remark(cut Cut) string {
	var remarks []string
	if cut.Threshold == f.Own.Threshold {
		remarks = append(remarks, "as written")
	}
	if f.Advice.Cut != nil && cut.Threshold == f.Advice.Cut.Threshold {
		remarks = append(remarks, "advised")
	}
	return strings.Join(remarks, ", ")
}

func (m Mistake) probability() string {
	if m.P == nil {
		return ""
	}
	return fmt.Sprintf("%.2f", *m.P)
}

func (m Mistake) excerpt(most int) string {
	entries := make([]string, len(m.Input.Fields()))
	for i, field := range m.Input.Fields() {
		entries[i] = field.Name + " = " + source.Shorten(field.Value.String(), most)
	}
	return strings.Join(entries, ", ")
}
