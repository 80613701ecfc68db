package bind

// A binding never changes a value: the run withholds each field that holds a secret from those who must not see it.
// A guard's client is the exception (relay_censor.go). What is left for this file is the text of a failure,
// which is redacted here because it is shortened here.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/host/internal/connect/sandbox"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

// Secrets are those of one run.
type Secrets struct {
	Paths expr.Secrets
	// Known includes the host's credentials. It is nil for a call that belongs to no run.
	Known *secret.Set
}

// OutputsPath is the path under which NEVER SEND knows a tool's outputs.
func OutputsPath(tool string) string { return "result." + tool }

func (o *Senses) secrets() Secrets {
	if o == nil {
		return Secrets{}
	}
	return o.Secrets
}

// attempt asks a sensor once. The secrets in its answer are known from then on, also those that the program reads later
// or never, since the field that it reads first may repeat them.
func (o *Senses) attempt(ctx context.Context, name string, use target, timeout time.Duration, r *request) gate.Result {
	r.sensor, r.secrets = name, o.Secrets
	if err := o.set.keepFromModel(r); err != nil {
		return malformed(err)
	}
	report := o.set.attempt(ctx, use, timeout, r)
	o.Secrets.Paths.Teach(o.Secrets.Known, name, report.Outputs)
	return report
}

// redact makes a report's Detail and Said short and free of secrets. Said then joins the Detail, which is exported,
// unless the call had to do with a secret: the other side may repeat that in a form which no search finds.
func (s *Set) redact(report gate.Result, r *request) gate.Result {
	known := cmp.Or(r.secrets.Known, s.host.Secrets())
	if r.exit != nil { // only now are the secrets known that the program printed, and Explain shortens
		_, report.Said = r.exit.Explain(r.secrets.Known)
	}
	replyPath := r.replyPath()
	repliesSecret := r.secrets.Paths.Touches(replyPath)

	said := report.Said
	switch {
	case said == "":
	case len(said) >= sandbox.MostSaid && known.GuardsData(), report.Ending == gate.Done && repliesSecret:
		said = secret.Withheld // no search finds a secret that is cut short, or one in a reply that could not be read
	default:
		said = s.withSecretsOfReply(known, report, r, replyPath).Hide(said)
	}
	report.Detail, report.Said = known.Hide(report.Detail), ""
	if said != "" && r.secrets.Known != nil && (repliesSecret || s.carriesSecret(r)) {
		report.Said, said = brief(said), secret.Withheld
	}
	if said != "" {
		report.Detail = strings.TrimPrefix(report.Detail+": "+said, ": ")
	}
	report.Detail = brief(report.Detail) + longWait(report)
	return report
}

// withSecretsOfReply adds the fields under NEVER SEND in the reply to a call that failed, which the run will never be given.
func (s *Set) withSecretsOfReply(known *secret.Set, report gate.Result, r *request, replyPath string) *secret.Set {
	if !r.secrets.Paths.Touches(replyPath) {
		return known
	}
	reply := report.Outputs
	if !reply.Defined() {
		reply, _ = value.ParseJSON([]byte(report.Said))
		if binding := s.bindingOf(r); binding != nil {
			reply = r.pickOutputs(gate.Result{Outputs: reply}, binding.Outputs).Outputs
		}
	}
	all := new(secret.Set)
	all.Include(known)
	r.secrets.Paths.Teach(all, replyPath, reply)
	return all
}

// forLaterPages withholds what a service says of a failure in a list that holds secrets. It may quote an entry of an
// earlier page, as in a cursor, and the secrets of a list are known only once it is whole.
func forLaterPages(read target, holdsSecrets bool) target {
	return func(ctx context.Context, r *request) gate.Result {
		report := read(ctx, r)
		if holdsSecrets && report.Said != "" {
			report.Said = secret.Withheld
		}
		return report
	}
}

func (s *Set) carriesSecret(r *request) bool {
	if _, found := r.secrets.Known.FindIn(r.Args); found || r.filledSecret != "" {
		return true
	}
	// A key may have none of the signs by which it is known for a credential.
	if binding := s.bindingOf(r); binding != nil && binding.SendsVariable() {
		return true
	}
	texts := []string{r.url}
	for _, contents := range r.header {
		texts = append(texts, contents...)
	}
	endpoint, process := s.host.WayOf(s.bindingOf(r))
	if endpoint != nil {
		texts = slices.AppendSeq(append(texts, endpoint.URL.Prefix()), maps.Values(endpoint.Headers))
	}
	if process != nil {
		texts = slices.Concat(texts, process.Command, process.Env)
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		_, found := r.secrets.Known.Find(text)
		return found
	})
}

func (s *Set) bindingOf(r *request) *hostfile.Binding {
	if r.isSensor() {
		return s.host.Sensors[r.sensor]
	}
	return s.host.Tools[r.Tool]
}

// keepFromModel refuses a sensor with `model = true` an argument that is secret. For a tool, the gate does that.
func (s *Set) keepFromModel(r *request) error {
	if !s.host.LendsModelTo(s.bindingOf(r)) {
		return nil
	}
	for _, arg := range r.Args.Fields() {
		if name, found := r.secrets.Known.FindIn(arg.Value); found {
			return fmt.Errorf("it has `model = true`, and its argument `%s` holds %s", arg.Name, name)
		}
	}
	if r.filledSecret != "" {
		return fmt.Errorf("it has `model = true`, and its `args` hold %s", r.filledSecret)
	}
	return nil
}

// brief makes one short line of what another program said.
func brief(text string) string {
	const longest = 700
	return source.Shorten(strings.ToValidUTF8(strings.Join(strings.Fields(text), " "), ""), longest)
}
