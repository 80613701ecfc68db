package bind

// A sensor on the right of IN must give a whole list of values. Anything else is a fault, since IN would find nothing in it.

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/text/unicode/norm"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// withShapes holds what a sensor's target answers to the shapes, once the sensor's `outputs` are picked from it.
func withShapes(read target, sensor *hostfile.Binding, shapes []hostfile.Shape) target {
	if len(shapes) == 0 {
		return withOutputs(read, sensor.Outputs)
	}
	spellings := make([]spelling, len(shapes))
	for i, shape := range shapes {
		spellings[i].Shape = shape
	}
	return func(ctx context.Context, r *request) gate.Result {
		report := read(ctx, r)
		if report.Ending != gate.Done || report.Detail != "" {
			return report
		}
		if err := checkPickedLists(report.Outputs, sensor, shapes); err != nil {
			return unreadable(err)
		}
		report = r.pickOutputs(report, sensor.Outputs)
		for i, shape := range shapes {
			if err := checkShape(report.Outputs, sensor, shape); err != nil {
				return unreadable(err)
			}
			if err := spellings[i].check(report.Outputs, sensor.Name); err != nil {
				return unreadable(err)
			}
		}
		return report
	}
}

// unreadable is the ending of a call that was answered, with something that cannot be used.
func unreadable(err error) gate.Result { return gate.Result{Ending: gate.Done, Detail: err.Error()} }

// checkShape quotes nothing of the reading, which may be a secret. What is missing is silence, and no fault.
func checkShape(reading value.Value, sensor *hostfile.Binding, shape hostfile.Shape) error {
	path, asText := sensor.Name, `types = "String"`
	if shape.Field != "" {
		path, asText = sensor.Name+"."+shape.Field, fmt.Sprintf(`types = { %s = "String" }`, hostfile.Key(shape.Field))
		err := checkReply(reading, sensor, path, shape)
		if err != nil {
			return err
		}
		reading = shape.In(reading)
	}
	switch kind := reading.Kind(); {
	case kind <= value.KindNull || shape.Type == value.TypeAny:
	case shape.Type == value.TypeString && kind != value.KindString:
		return fmt.Errorf("`types` says that `%s` is a String, and it is of kind %s", path, kind)
	case shape.Type == value.TypeString:
	case kind == value.KindString:
		return fmt.Errorf("`%s` must be a list of values for IN, and it is a text; to search the text, give the sensor %s", path, asText)
	case kind != value.KindList:
		return fmt.Errorf("`%s` must be a list of values for IN, and it is of kind %s", path, kind)
	default:
		if i := slices.IndexFunc(reading.Items(), hasParts); i >= 0 {
			return fmt.Errorf("`%s` must be a list of values for IN, and element %d is of kind %s", path, i+1, reading.Items()[i].Kind())
		}
		if i := slices.IndexFunc(reading.Items(), isGap); i >= 0 {
			return fmt.Errorf("`%s` must be a list of values for IN, and element %d lacks that field", path, i+1)
		}
	}
	return nil
}

// spelling checks that a list which bars is spelled as the program looks for its values.
type spelling struct {
	hostfile.Shape
	// passed is the first value of the list that last passed. A file gives the very same list until it changes.
	passed atomic.Pointer[value.Value]
}

// check refuses `Ann@example.org` if the program only ever looks for `lower(to)`.
func (s *spelling) check(reading value.Value, sensor string) error {
	if s.Field != "" {
		reading, sensor = s.In(reading), sensor+"."+s.Field
	}
	values := reading.Items()
	if len(values) == 0 || len(s.Searches) == 0 || s.passed.Load() == &values[0] {
		return nil
	}
	for i, item := range values {
		canFind := func(search hostfile.Search) bool { return search.CanFind(item.Str()) }
		if item.IsText() && !slices.ContainsFunc(s.Searches, canFind) {
			const message = "value %d of `%s` would bar nobody, since `%s` never gives that spelling; write it as `%[3]s` would"
			return fmt.Errorf(message, i+1, sensor, s.Searches[0].Seeker.Name)
		}
	}
	s.passed.Store(&values[0])
	return nil
}

// checkReply looks at what stands around a list that is a field of the reply.
func checkReply(reply value.Value, sensor *hostfile.Binding, path string, shape hostfile.Shape) error {
	// A written text may be looked for in a text or in a list, and is as little found in a part of a list as any other.
	isList := shape.Type == value.TypeList || shape.Type == value.TypeAny && shape.In(reply).Kind() == value.KindList
	if !isList {
		return nil
	}
	// A list may be left out of an answer. A reply that has content and none of what is read there is no answer, but an error.
	has := func(field string) bool { return reply.At(field).Defined() }
	list := shape.In(reply)
	if reply.Truthy() && !list.Defined() && !slices.ContainsFunc(shape.Siblings, has) {
		return fmt.Errorf("`%s` must be a list of values for IN, and the reply has neither it nor any other field that is read", path)
	}
	if list.Gathered() {
		shape.Field = wholeListOn(reply, shape.Field)
	}
	err := checkEnvelope(reply, sensor, shape)
	if err != nil {
		return fmt.Errorf("`%s` must be a whole list for IN, and %w", path, err)
	}
	return nil
}

func isGap(v value.Value) bool { return !v.Defined() }

func hasParts(v value.Value) bool { return v.Kind() == value.KindList || v.Kind() == value.KindRecord }

var (
	errColumns    = errors.New("a list of values has one column, and this has several")
	errSavedError = errors.New("it holds the message of a download that failed, and no list of values")
)

// cellsOf turns a table of one column into its cells, and leaves any other value as it is.
func cellsOf(table value.Value) (value.Value, error) {
	rows := table.Items()
	if !slices.ContainsFunc(rows, func(row value.Value) bool { return row.Kind() == value.KindRecord }) {
		return table, nil
	}
	cells, column := make([]value.Value, 0, len(rows)), ""
	for _, row := range rows {
		if row.Kind() != value.KindRecord {
			return table, nil
		}
		for _, field := range row.Fields() {
			if column != "" && field.Name != column {
				return value.Value{}, errColumns
			}
			column, cells = field.Name, append(cells, field.Value)
		}
	}
	if name := plainName(column); slices.Contains(errorFields, name) || len(cells) == 1 && (name == "message" || name == "detail") {
		return value.Value{}, errSavedError
	}
	return value.List(cells...), nil
}

// checkNoComments refuses `ann  # asked in May`, which as a whole would bar nobody. `Depot #4` is a value.
func checkNoComments(list value.Value) error {
	for i, item := range list.Items() {
		if !strings.Contains(item.Str(), "#") {
			continue
		}
		if slices.Index(strings.Fields(item.Str()), "#") > 0 {
			return fmt.Errorf("value %d seems to end in a comment; give that a line of its own, or use a .json file", i+1)
		}
	}
	return nil
}

// checkPlainlySpelled refuses a value that looks like a name, and would not bar it.
func checkPlainlySpelled(list value.Value, shape hostfile.Shape) error {
	for i, item := range list.Items() {
		switch text := item.Str(); {
		case text != strings.TrimSpace(text) && !shape.IsTrimmed():
			return fmt.Errorf("value %d starts or ends with a space, and would match nobody; take that out", i+1)
		case strings.ContainsAny(text, "\u00a0\u202f"):
			return fmt.Errorf("value %d has a no-break space, and would match nobody; write a plain one", i+1)
		case !norm.NFC.IsNormalString(text):
			return fmt.Errorf("value %d has an accent that is stored apart from its letter, and would match nobody; type it again", i+1)
		}
	}
	return nil
}
