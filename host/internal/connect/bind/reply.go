package bind

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// withVerdict holds each reply of a target to the binding's `success` and `declined`.
func withVerdict(call target, b *hostfile.Binding) target {
	if b.Success == nil && b.Declined == nil {
		return call
	}
	return func(ctx context.Context, r *request) gate.Result { return endingByReply(call(ctx, r), b) }
}

// withOutputs adds the binding's `outputs` to each reply of a target.
func withOutputs(call target, outputs []hostfile.Output) target {
	if len(outputs) == 0 {
		return call
	}
	return func(ctx context.Context, r *request) gate.Result { return r.pickOutputs(call(ctx, r), outputs) }
}

// pickOutputs keeps the reply's other fields under their own names. One that an output is named after is never kept,
// so that it cannot pass for an output that is missing.
func (r *request) pickOutputs(report gate.Result, outputs []hostfile.Output) gate.Result {
	reply := report.Outputs
	if len(outputs) == 0 || !reply.Defined() {
		return report
	}
	r.unpicked = reply
	var fields []value.Field
	for _, output := range outputs {
		picked, ok := pick(reply, output)
		if !ok {
			report.Detail = fmt.Sprintf("the reply's `%s` is not a whole number of cents", output.Path.Written)
		}
		if picked.Defined() {
			fields = append(fields, value.Field{Name: output.Name, Value: picked})
		}
	}
	for _, field := range reply.Fields() {
		if !slices.ContainsFunc(outputs, func(output hostfile.Output) bool { return output.Name == field.Name }) {
			fields = append(fields, field)
		}
	}
	report.Outputs = value.Record(fields...)
	return report
}

// pick fails only on what should be cents and is not.
func pick(reply value.Value, output hostfile.Output) (picked value.Value, ok bool) {
	found := output.Path.In(reply)
	if !output.Cents || found.Kind() <= value.KindNull {
		return found, true
	}
	if found.IsText() {
		found, _ = value.ParseNumber(found.Str())
	}
	// 12.00 is refused too: whoever writes a point means dollars.
	amount, fits := value.Cent.Times(found.Int())
	if found.Kind() != value.KindInt || !fits {
		return value.Value{}, false
	}
	return value.Amount(amount), true
}

// checkPickedLists looks at what stands around each list that `outputs` takes out of a reply for IN, as checkReply does for a field.
func checkPickedLists(reply value.Value, sensor *hostfile.Binding, shapes []hostfile.Shape) error {
	for _, output := range sensor.Outputs {
		isSearched := func(shape hostfile.Shape) bool { return shape.Field == output.Name && shape.Type != value.TypeString }
		i := slices.IndexFunc(shapes, isSearched)
		list := output.Path.ListIn(reply)
		if i < 0 || list == "" {
			continue
		}
		shape := shapes[i]
		shape.Field, shape.Siblings = list, append(slices.Clip(shape.Siblings), list)
		if err := checkEnvelope(reply, sensor, shape); err != nil {
			return fmt.Errorf("`%s` must be a whole list for IN, and %w", output.Name, err)
		}
	}
	return nil
}

// testedFields says what a reply holds at the paths that `success` and `declined` test, and nothing else of it.
func testedFields(reply value.Value, b *hostfile.Binding) string {
	var told []string
	for _, condition := range slices.Concat(b.Success, b.Declined) {
		content := "missing"
		if found := condition.Path.In(reply); found.Defined() {
			content = string(value.AppendJSON(nil, found))
		}
		if line := "`" + condition.Path.Written + "` is " + content; !slices.Contains(told, line) {
			told = append(told, line)
		}
	}
	return strings.Join(told, ", ")
}
