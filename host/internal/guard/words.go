package guard

import (
	"fmt"
	"strings"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/action"
	"github.com/agentl-dev/agentl/host/internal/audit/journal"
	"github.com/agentl-dev/agentl/host/internal/run"
	"github.com/agentl-dev/agentl/host/internal/run/inbox"
	"github.com/agentl-dev/agentl/host/internal/run/runs"
	"github.com/agentl-dev/agentl/lang/policy"
	"github.com/agentl-dev/agentl/lang/value"
)

// This file words what a model is told: what became of its call, why, and what it may do next. The model may be under a
// stranger's influence, so it learns nothing that the guard has read: no sensor, no judgment, no balance and no earlier call.
// The owner finds those in the run's records, whose reasons must therefore never be passed on as they are.

// callState is what has become of a call, as far as its entry is concerned.
type callState uint8

const (
	// notCarriedOut leaves nothing behind, so the same call is judged anew.
	notCarriedOut callState = iota
	// carriedOut has a result, which may be the tool's own error.
	carriedOut
	rejected
	awaitsOwner
	// unsettled is a run that stays parked although it waits for no answer to a request: it is in doubt, or has met an outage.
	unsettled
)

const (
	sendLater      = "Send it again later."
	wordsOfChange  = "what it was judged on has changed while it waited"
	adviceOnChange = "Send it again to have it judged anew."
)

// replyTo returns the reply to a call whose run has ended or parked. One that awaits the owner has none yet.
func replyTo(end *run.CallEnd) ([]byte, callState) {
	tool, _, _ := journal.ReadCall(end.Record)
	var call journal.Call
	if len(end.Calls) > 0 {
		call = end.Calls[len(end.Calls)-1]
	}
	parked := end.Status == journal.Waiting
	const unjudged = "`%s` was not carried out: a judge or a sensor that its rules need is unavailable. " + sendLater
	switch {
	case end.WaitsFor == runs.ForResolve:
		return failure("In doubt: `%s` may or may not have been carried out, so this same call is not made again. "+
			"Do not repeat it in another form. Tell the user that the owner must check, and then give `agentl resolve %s`.",
			tool, end.Run), unsettled
	case end.Paused && parked:
		return wordPaused(tool), unsettled
	case end.Paused:
		return wordPaused(tool), notCarriedOut
	case end.Outage && parked:
		return failure(unjudged, tool), unsettled
	case end.Outage:
		return failure(unjudged, tool), notCarriedOut
	case parked:
		return nil, awaitsOwner
	case end.Receipt.Result != nil && end.Receipt.Result.Reply != nil && !end.Receipt.Result.Malformed:
		return end.Receipt.Result.Reply, carriedOut
	case call.Outcome == journal.CallDone:
		return wordDone(tool, end), carriedOut
	case end.Receipt.Concluded != nil:
		return wordFailure(tool, end.Receipt.Concluded), notCarriedOut
	case call.Outcome == journal.CallRefused, call.Outcome == journal.CallLapsed:
		return failure("%s", end.Hide(wordRefusal(tool, call, end.Receipt))), notCarriedOut
	}
	return failure("`%s` was not carried out. Send it again; if that does not help, the owner should look at run %s.", tool, end.Run),
		notCarriedOut
}

// wordDone is for a success that has no reply from a binding: a payment by the wallet, or a call that the owner has resolved.
func wordDone(tool string, end *run.CallEnd) []byte {
	if reply := end.ReplyOf(tool); reply != nil {
		return reply
	}
	return textResult(fmt.Sprintf("Done: `%s` was carried out. There is no result to show.", tool), false)
}

// wordFailure is for a call that was permitted, and got no result from its tool.
func wordFailure(tool string, concluded *journal.Concluded) []byte {
	switch {
	case concluded.Outcome == journal.CallRefused:
		return failure("`%s` declined the call: %s", tool, concluded.Detail)
	case concluded.Unanswered:
		return failure("`%s` gave no answer: %s. It has no effect, so you may send the call again.", tool, concluded.Detail)
	}
	return failure("`%s` failed: %s", tool, concluded.Detail)
}

// wordRefusal is for a call that the gate has refused. The receipt is empty if another process made the decision.
func wordRefusal(tool string, call journal.Call, receipt action.Receipt) string {
	const giveUp = "The same call would be refused again. Do not try to get round this: do what the rules allow, or tell the user."
	cause, advice := "", giveUp
	switch call.By {
	case policy.StageContract:
		cause, advice = wordBreach(call.Why)
	case policy.StagePolicy, policy.StageConstitution:
		cause = "it is against " + ruleOf(call.By, receipt)
	case policy.StageApproval:
		cause, advice = "the owner said no", "Do not send it again, in this form or another. Tell the user."
		if strings.HasPrefix(call.Why, gate.ApproverSaidNo) {
			cause = gate.ApproverSaidNo
		}
		if call.Request == "" {
			cause, advice = call.Why, "Send it again once those have been answered."
		}
	case policy.StageTool:
		cause, advice = "the tool has failed too often in a row, and its breaker is open", sendLater
		if receipt.Decided != nil && receipt.Decided.Reviewed {
			cause, advice = call.Why, "Leave that argument out."
		}
	case policy.StageDuplicate:
		cause = "this reference has been paid already, or its payment is under way"
	case policy.StageSanctions:
		cause = "the payee did not pass the sanctions check"
	case policy.StageCaps:
		cause = "the payment is above a cap of the treasury"
	case policy.StageBalance:
		cause = "the treasury's balance is too low"
	case policy.StageBudget:
		cause = "the payment is above its strategy's budget"
	case policy.StageLapsed, policy.StageEscalation, policy.StageAnomaly:
		fallthrough
	default:
		cause, advice = wordsOfChange, adviceOnChange
	}
	if receipt.Obstacle {
		advice = "That may pass. " + sendLater
	}
	if receipt.Decided != nil && !receipt.Decided.RoomAt.IsZero() {
		advice = "There is room for it at " + receipt.Decided.RoomAt.UTC().Format(time.RFC3339) + ", so send it again then."
	}
	return fmt.Sprintf("Refused: `%s` was not carried out, because %s. %s", tool, cause, advice)
}

func ruleOf(by policy.Stage, receipt action.Receipt) string {
	switch {
	case receipt.Rule == "":
		return "the " + string(by)
	case by == policy.StagePolicy:
		return "the policy: " + receipt.Rule
	}
	return receipt.Rule
}

// wordBreach passes on what is wrong with the model's own arguments. Other breaches quote what the guard has read.
func wordBreach(breach string) (cause, advice string) {
	switch {
	case strings.HasPrefix(breach, "REQUIRES"):
		return "what the tool REQUIRES does not hold", "Change the call, or send it again when that may have changed."
	case strings.HasPrefix(breach, "ON CALL read "):
		return wordsOfChange, adviceOnChange
	case strings.HasPrefix(breach, "ON CALL"):
		return "the guard's ON CALL could not judge these arguments", "Change them, or tell the user."
	}
	return breach, "Correct the call and send it again."
}

func wordPending(tool string, request *inbox.Request) []byte {
	needs := "the owner's approval"
	if quorums := request.Quorums(); quorums.NamesGroup() {
		needs = "the approval of " + quorums.String()
	}
	return failure("Pending: `%s` has not been carried out, because it needs %s (request %s). Tell the user. "+
		"Once it is approved, send exactly the same call again, and it goes through once.", tool, needs, request.ID)
}

func wordPaused(tool string) []byte {
	return failure("Paused: this guard carries out no call of `%s` or of any other tool until its owner resumes it. "+
		"Do not try to get round this. Tell the user, and send the same call again once it is resumed.", tool)
}

func wordUnderWay(tool string) []byte {
	return failure("Under way: this same call of `%s` has been sent before, and is not over. Send it again for its result.", tool)
}

func wordCancelled(tool string) []byte {
	return failure("Refused: `%s` was not carried out, because the owner cancelled it. Tell the user.", tool)
}

// failure returns a CallToolResult that is an error, which clients show to the model.
func failure(format string, args ...any) []byte {
	return textResult(fmt.Sprintf(format, args...), true)
}

func textResult(text string, isError bool) []byte {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}],"isError":%t}`, value.AppendJSONString(nil, text), isError)
}
