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
	Amount    string      // likewise, if it has one that is no secret
	Needs     string      // who must still approve, if it asks a group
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
	r := &request{Order: gate.Order{Tool: "notify", Args: notice.body(s.host.Approvals.Console), Key: notice.ID}, url: n.hook.URL.Prefix()}
	if report := s.attempt(ctx, n.hook.call, s.host.Approvals.Timeout, r); report.Ending != gate.Done {
		// The path of a chat service's hook is its password.
		_, cause, _ := strings.Cut(report.Detail, ": ")
		return errors.New("the notify hook failed: " + cause)
	}
	return nil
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
