package bind

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// Notice tells the owner that something waits in the inbox. Values under NEVER SEND must already be withheld.
type Notice struct {
	Agent, ID string
	Tool      string      // of a request for approval
	Args      value.Value // likewise
	Reasons   []string    // likewise
	Message   string      // of a question or a notice
}

// Notifier is the [approvals] hook. It has a sandbox of its own, so that it can tell of the agent's end.
type Notifier struct {
	set  *Set
	hook *endpoint
}

// OpenNotifier returns nil if the resolved host file has no hook.
func OpenNotifier(host *hostfile.File) *Notifier {
	if host.Approvals.Notify == nil {
		return nil
	}
	s := newSet(Config{Host: host})
	return &Notifier{set: s, hook: s.endpoint(host.Approvals.Notify)}
}

// Close ends the hook's connections.
func (n *Notifier) Close() { n.set.sandbox.Close() }

// Notify posts a notice once, with its id as the idempotency key. The hook's reply is thrown away.
func (n *Notifier) Notify(ctx context.Context, notice Notice) error {
	s := n.set
	notice.Args = s.host.Secrets().Redact(notice.Args)
	r := &request{Order: gate.Order{Tool: "notify", Args: notice.body(), Key: notice.ID}, url: n.hook.URL.Prefix()}
	if report := s.attempt(ctx, n.hook.call, s.host.Approvals.Timeout, r); report.Ending != gate.Done {
		// The path of a chat service's hook is its password.
		_, cause, _ := strings.Cut(report.Detail, ": ")
		return errors.New("the notify hook failed: " + cause)
	}
	return nil
}

// body puts only the owner's own names into `text`, which chat services render with links and mentions.
func (n Notice) body() value.Value {
	text := fmt.Sprintf("%s has left a message; see `agentl approvals`", n.Agent)
	if n.Tool != "" {
		text = fmt.Sprintf("%s asks to call %s; see `agentl approvals`, then `agentl approve %s`", n.Agent, n.Tool, n.ID)
	}
	text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@\u200b").Replace(text)
	var fields []value.Field
	for _, field := range [][2]string{{"text", text}, {"agent", n.Agent}, {"id", n.ID}, {"tool", n.Tool}, {"message", n.Message}} {
		if field[1] != "" {
			fields = append(fields, value.Field{Name: field[0], Value: value.String(field[1])})
		}
	}
	if n.Args.Defined() {
		fields = append(fields, value.Field{Name: "args", Value: n.Args})
	}
	reasons := make([]value.Value, len(n.Reasons))
	for i, reason := range n.Reasons {
		reasons[i] = value.String(reason)
	}
	return value.Record(append(fields, value.Field{Name: "reasons", Value: value.List(reasons...)})...)
}

// RunKillHook runs the resolved host file's [kill] command, if it has one. The command is the owner's own:
// it is not confined and no kill cuts it off. It gets the agent and the reason as JSON on standard input.
func RunKillHook(ctx context.Context, host *hostfile.File, agent, reason string) error {
	if host.Kill == nil {
		return nil
	}
	s := newSet(Config{Host: host})
	defer s.Close()
	program, err := s.sandbox.Prepare(host.Kill)
	if err != nil {
		return fmt.Errorf("the [kill] command failed: %s", host.Secrets().Hide(err.Error()))
	}
	args := value.Record(value.Field{Name: "agent", Value: value.String(agent)}, value.Field{Name: "reason", Value: value.String(reason)})
	report := s.attempt(ctx, command{program}.run, host.Kill.Timeout, &request{Order: gate.Order{Args: args, Key: "kill-" + agent}})
	if report.Ending != gate.Done {
		return errors.New("the [kill] command failed: " + report.Detail)
	}
	return nil
}
