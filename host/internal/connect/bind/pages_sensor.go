package bind

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/value"
)

// withPages makes the reading of an HTTP sensor the items of all its pages, which share the sensor's time.
func (s *Set) withPages(read target, sensor *hostfile.Binding) target {
	used := s.pathsUsed(sensor)
	if sensor.Kind == hostfile.KindCommand || sensor.Kind == hostfile.KindMCP || sensor.Kind == hostfile.KindFile {
		return refusingParts(read, sensor, used)
	}
	if sensor.Kind != hostfile.KindHTTP {
		return read
	}
	return func(ctx context.Context, r *request) gate.Result {
		report := read(ctx, r)
		if !answered(report) {
			return report
		}
		if sensor.Paging.Items != nil || report.Outputs.Kind() == value.KindList {
			return joinPages(ctx, forLaterPages(read, r.secrets.Paths.Touches(r.sensor)), sensor.Paging, r, report)
		}
		if sensor.Paging.FirstPageOnly {
			return report
		}
		if len(s.shapes[sensor.Name]) > 0 && report.Outputs.Kind() != value.KindRecord && linksOtherPages(r) {
			return unpageable(errors.New("the Link header names several pages, and the reply is no list to join them to"))
		}
		err := checkSinglePage(r, sensor, report.Outputs, used, pagingAdvice)
		if err != nil {
			return unpageable(err)
		}
		return report
	}
}

// refusingParts is for a sensor whose pages cannot be followed.
func refusingParts(read target, sensor *hostfile.Binding, used []string) target {
	advice := "ask for all of it at once, or read that field in the program if a part will do"
	if sensor.Kind == hostfile.KindFile {
		advice = "save all of it in the file, or read that field in the program if a part will do"
	}
	// passed is the first field of the record that last passed. A file gives the very same record until it changes.
	var passed atomic.Pointer[value.Field]
	return func(ctx context.Context, r *request) gate.Result {
		report := read(ctx, r)
		if !answered(report) {
			return report
		}
		fields := report.Outputs.Fields()
		if len(fields) == 0 || passed.Load() == &fields[0] {
			return report
		}
		err := checkSinglePage(r, sensor, report.Outputs, used, advice)
		if err != nil {
			return unpageable(err)
		}
		if sensor.Kind == hostfile.KindFile {
			passed.Store(&fields[0])
		}
		return report
	}
}

func joinPages(ctx context.Context, read target, paging hostfile.Paging, first *request, report gate.Result) gate.Result {
	var all []value.Value
	keep := func(items []value.Value) error {
		all = append(all, items...)
		return nil
	}
	pages := pager{Paging: paging, read: read, mostBytes: value.MaxBytes, keep: keep}
	report = pages.run(ctx, first, report)
	if answered(report) {
		report.Outputs = value.List(all...)
	} else {
		first.discarded = value.List(all...)
	}
	return report
}

// pathsUsed lists the paths into a sensor's reply that the program reads or `outputs` picks.
func (s *Set) pathsUsed(sensor *hostfile.Binding) (paths []string) {
	for _, output := range sensor.Outputs {
		paths = append(paths, output.Path.Dotted())
	}
	if s.program == nil {
		return paths
	}
	for _, field := range hostfile.FieldsRead(hostfile.Agents(s.program), sensor.Name) {
		paths = append(paths, hostfile.PathBefore(sensor.Outputs, field))
	}
	for _, path := range s.usage.OfSensor(s.host, sensor.Name).Before(sensor.Outputs).Reads() {
		if !slices.Contains(paths, path) { // it is read through a variable
			paths = append(paths, path)
		}
	}
	return paths
}

// checkSinglePage refuses a record which says that there is more of a list that is used, where the host file says nothing of paging.
func checkSinglePage(r *request, sensor *hostfile.Binding, reply value.Value, used []string, advice string) error {
	reply = withoutFields(reply, sensor.Paging.NotPaging)
	var checked []string
	for _, path := range used {
		list := wholeListOn(reply, path)
		if list == "" || slices.Contains(checked, list) {
			continue
		}
		checked = append(checked, list)
		around := envelopeOf(reply, list, used)
		sign := slices.Concat(around, headerEnvelope(r.replyHeader)).promiseBeyond(reply.At(list).Len())
		switch {
		case sign != "":
			return fmt.Errorf("`%s` is only a part of the list: the reply's `%s` says that there is more; %s%s",
				list, sign, advice, notPagingAdvice(reply, sign))
		case linksOtherPages(r):
			return fmt.Errorf("`%s` is only a part of the list: the Link header names other pages; name the list with `items`", list)
		}
		if err := around.checkTotals(reply, list, sensor.Name); err != nil {
			return err
		}
	}
	return nil
}

// wholeListOn returns the first list that a path meets, or "" if it meets none or takes one entry, counted from the start.
func wholeListOn(reply value.Value, path string) string {
	steps := strings.Split(path, ".")
	for end := 1; end <= len(steps); end++ {
		list := strings.Join(steps[:end], ".")
		if reply.At(list).Kind() != value.KindList {
			continue
		}
		if end < len(steps) && isPosition(steps[end]) {
			return ""
		}
		return list
	}
	return ""
}

func isPosition(step string) bool {
	index, err := strconv.Atoi(step)
	return err == nil && index >= 0
}

func linksOtherPages(r *request) bool {
	base, err := url.Parse(r.url)
	if err != nil {
		return false
	}
	next, err := nextLink(base, r.links(), true)
	return next != nil || err != nil
}
