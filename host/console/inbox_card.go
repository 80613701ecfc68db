package console

import (
	"time"

	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/money/treasury"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/host/internal/store"
	"github.com/agentl-dev/agentl/lang/value"
)

// card is a request or an action in doubt. Of a doubt that has ended, it has only the Fate.
type card struct {
	ID      string
	Request *request
	Doubt   *runs.Doubt
	Fate    fate
}

// request is what a card says of one, to the owner or to an approver.
type request struct {
	inbox.View
	Default     string
	ForApprover bool
	// CanApprove is false if the reader's yes would count for nothing.
	CanApprove bool
	Payment    *paymentRoom // nil unless a payment waits for approval
}

type argument struct {
	inbox.Origin
	Value value.Value
}

// Arguments pairs each argument with where it came from.
func (r *request) Arguments() []argument {
	arguments := make([]argument, len(r.Origins))
	for i, field := range r.Args.Fields() {
		arguments[i] = argument{r.Origins[i], field.Value}
	}
	return arguments
}

// cardState says which answers a card still takes.
type cardState string

const (
	cardOpen     cardState = "open"
	cardApproved cardState = "approved" // only a rejection
	cardClosed   cardState = "closed"
)

// fate is what has become of a card, in words that are true whoever answered it.
type fate struct {
	State cardState
	Text  string
}

func closedAs(text string) fate { return fate{State: cardClosed, Text: text} }

func fateOf(asked *inbox.Request, isStalled bool, now time.Time) fate {
	isUnanswered := asked.Answered().IsZero()
	switch {
	case asked.State == inbox.Void:
		return closedAs("Withdrawn: its run has ended, or no longer asks this.")
	case isUnanswered && asked.Overdue(now):
		return closedAs("The time to answer ran out, so the run goes on without an answer.")
	case asked.State == inbox.Pending:
		return fate{State: cardOpen}
	case asked.State == inbox.Lapsed:
		return closedAs("Lapsed: it came too late, or things had changed. Nothing was done on it.")
	case asked.Kind == inbox.Notice:
		return closedAs("Already dismissed.")
	case asked.Kind == inbox.Question:
		return closedAs("Already answered.")
	case asked.State == inbox.Rejected:
		return closedAs("Already rejected.")
	case asked.State == inbox.Used:
		return closedAs("Already approved, and the action has been let through.")
	case isStalled:
		return fate{State: cardApproved, Text: "Already approved, and stalled. Reject still stops it."}
	}
	return fate{State: cardApproved, Text: "Already approved. Until it runs, Reject still stops it."}
}

func fateOfDoubt(result *journal.Concluded) fate {
	switch {
	case result.Resolved && result.Outcome == journal.CallDone:
		return closedAs("Already recorded as done.")
	case result.Resolved:
		return closedAs("Already recorded as not done.")
	case result.Outcome == journal.CallDone:
		return closedAs("No longer in doubt: the tool has answered that it is done.")
	}
	return closedAs("No longer in doubt: its run has the result.")
}

// room is what an agent can still pay.
type room struct {
	// Limit names the tightest of the limits that all payments share, and Free is what that has left.
	Limit    string
	Free     value.Money
	Promised inbox.Promised
}

func roomOf(tx *store.Tx) (room, error) {
	books, err := treasury.Load(tx, nil)
	if err != nil {
		return room{}, err
	}
	tightest := room{Limit: "the balance", Free: books.Balance}
	if free := books.Caps.Day - books.SpentToday; free < tightest.Free {
		tightest = room{Limit: "the day's cap", Free: free}
	}
	if free := books.Caps.Lifetime - books.SpentTotal; free < tightest.Free {
		tightest = room{Limit: "the cap for life", Free: free}
	}
	tightest.Free = max(tightest.Free, 0)
	tightest.Promised, err = inbox.PromisedBy(tx)
	return tightest, err
}

// Left is the room once all that is approved has been paid.
func (r room) Left() value.Money { return max(r.Free-r.Promised.Total, 0) }

func (r room) short() value.Money { return max(r.Promised.Total-r.Free, 0) }

// paymentRoom sets one payment against the room.
type paymentRoom struct {
	room
	// IsKnown is false if a secret amount has a part in it.
	IsKnown   bool
	IsTooMuch bool
}
