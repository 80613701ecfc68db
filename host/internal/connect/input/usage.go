package input

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/connect/hostfile"
	"github.com/agentl-dev/agentl/lang/program"
	"github.com/agentl-dev/agentl/lang/value"
)

// Usage says what a program does with the fields of a record or a reply, as paths below it.
// A path goes through a list to each of its elements: `line.price` in `FOREACH line IN order.lines` is `order.lines.price`.
type Usage struct {
	// read holds what some expression reads. To observe a path is not yet to read it.
	read []string
	// amounts holds what is read as Money, or goes into an amount.
	amounts []string
	// converted holds what is multiplied or divided by an exchange rate, and such rates.
	converted []string
	// titleCurrency is what a table's title or note gives, unless that is dollars.
	titleCurrency string
	// inDollars is the host file's word against a currency in a name or a title. A currency field still counts.
	inDollars bool
	// references holds what names a payment or its payee.
	references []string
	// passed holds what goes to a tool or a sensor, or is looked for in a list.
	passed []string
	// times holds what is put in order with a date or a time.
	times []string
	// whole holds what is read, if each list on the way to it must be complete.
	whole []string
	// known holds the fields that are no sign of a partial list, although no expression may read them.
	known []string
}

// Reads lists the paths that some expression reads, directly or through a variable.
func (u Usage) Reads() []string { return u.read }

// PagedAs makes the usage one for a binding with these keys, of whose reply the program or the host file names the given paths.
func (u Usage) PagedAs(paging hostfile.Paging, named []string) Usage {
	u.known = slices.Concat(paging.NotPaging, named)
	if paging.FirstPageOnly && paging.Items == nil {
		u.whole = nil
	}
	return u
}

// OfSensor narrows the usage of a whole program to a sensor's reading.
func (u Usage) OfSensor(host *hostfile.File, name string) Usage {
	return u.narrow(func(path string) (string, bool) {
		origin := host.OriginOf(path)
		return origin.Rest, origin.From == hostfile.FromSensor && origin.Name == name
	})
}

// OfTool narrows it to the amounts in a tool's reply. A tool's own ids have been through no spreadsheet.
func (u Usage) OfTool(p *program.Program, name string) Usage {
	if p == nil {
		return Usage{}
	}
	outputs := map[string]string{} // by each path that one is published under
	for _, agent := range hostfile.Agents(p) {
		if tool := agent.ToolNamed[name]; tool != nil {
			for _, output := range tool.Outputs {
				for _, path := range program.OutputPaths(name, output.Name.Text) {
					outputs[path] = output.Name.Text
				}
			}
		}
	}
	return Usage{read: u.read, amounts: u.amounts, converted: u.converted}.narrow(func(path string) (string, bool) {
		for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '.') {
			if output, found := outputs[path[:end]]; found {
				return output + path[end:], true
			}
		}
		return "", false
	})
}

// Before turns the usage of a binding's outputs into that of the reply which they are picked from, where the currency still stands.
func (u Usage) Before(outputs []hostfile.Output) Usage {
	return u.narrow(func(path string) (string, bool) { return hostfile.PathBefore(outputs, path), true })
}

// WrittenAs makes the usage one for a file with these conventions.
func (u Usage) WrittenAs(conventions hostfile.Conventions) Usage {
	u.inDollars = conventions.InDollars
	return u
}

func (u Usage) ofInput(host *hostfile.File) Usage {
	return u.narrow(func(path string) (string, bool) {
		origin := host.OriginOf(path)
		return origin.Rest, origin.From == hostfile.FromInput
	})
}

// narrow keeps the paths for which below finds a field, and puts the field in their place.
func (u Usage) narrow(below func(path string) (field string, found bool)) Usage {
	fields := func(paths []string) (kept []string) {
		for _, path := range paths {
			field, found := below(path)
			if found && !slices.Contains(kept, field) {
				kept = append(kept, field)
			}
		}
		return kept
	}
	return Usage{
		read: fields(u.read), amounts: fields(u.amounts), references: fields(u.references),
		passed: fields(u.passed), times: fields(u.times), converted: fields(u.converted), whole: fields(u.whole),
	}
}

// Check refuses a reply in which the program would misread an amount, a time, a list or an id.
// It quotes nothing but a currency's code.
func (u Usage) Check(reply value.Value) error {
	err := u.checkCurrencies(reply)
	if err != nil {
		return err
	}
	err = u.checkTimes(reply)
	if err != nil {
		return err
	}
	err = u.checkInnerLists(reply)
	if err != nil {
		return err
	}
	return u.checkIDs(reply)
}

// checkTimes refuses 31/01/2027 and a Unix time, which would be neither before nor after any time. It leaves 0 and `never` alone.
func (u Usage) checkTimes(reply value.Value) error {
	for _, path := range u.times {
		err := eachAt(reply, path, func(found value.Value, _ []step) error {
			if found.IsTime() || !strings.ContainsAny(found.Text(), "123456789") {
				return nil
			}
			return fmt.Errorf(`%s is compared with a time, and is not written as 2027-01-31 or 2027-01-31T09:30Z; `+
				`if it counts Unix seconds, add it to "1970-01-01T00:00Z" in the program`, describeField(path))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func describeField(path string) string {
	if path == "" {
		return "a value"
	}
	return "`" + path + "`"
}

// IsEmpty reports whether Check would pass every reply.
func (u Usage) IsEmpty() bool { return len(u.amounts)+len(u.passed)+len(u.times)+len(u.whole) == 0 }

func holds(paths []string, path string) bool {
	path = fold(path)
	return slices.ContainsFunc(paths, func(other string) bool { return fold(other) == path })
}
