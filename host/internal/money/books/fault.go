package books

import (
	"fmt"
	"strings"

	"github.com/agentl-dev/agentl/host/internal/money/treasury"
)

// Fault is a place at which the ledger and the chain differ. It quotes no payee and no amount, which may be secret.
type Fault struct {
	Record  int64 // 0 if no one record shows it
	Problem string
}

// Faults are all that a check has found.
type Faults struct {
	First []Fault // at most faultsTold
	Count int
	// InEntries says that an entry is certainly false or missing. Otherwise only sums differ, and the totals may be what is wrong.
	InEntries bool

	lastDisputed int64
}

const faultsTold = 10

// Untold counts those that First leaves out.
func (f Faults) Untold() int { return f.Count - len(f.First) }

func (f *Faults) add(record int64, format string, args ...any) {
	f.Count++
	if len(f.First) < faultsTold {
		f.First = append(f.First, Fault{Record: record, Problem: fmt.Sprintf(format, args...)})
	}
}

func (f *Faults) addOfEntry(record int64, format string, args ...any) {
	f.InEntries = true
	f.add(record, format, args...)
}

// dispute notes that an entry itself is not to be believed.
func (f *Faults) dispute(e *treasury.Entry, record int64, problem string) {
	f.lastDisputed = e.Number
	f.addOfEntry(record, "entry %d %s", e.Number, problem)
}

// Error is a ledger that has faults.
type Error struct {
	Agent string
	Faults
}

func (e *Error) Error() string {
	var problems []string
	for _, fault := range e.First {
		problems = append(problems, fault.Problem)
	}
	if e.Untold() > 0 {
		problems = append(problems, fmt.Sprintf("and %d more", e.Untold()))
	}
	return fmt.Sprintf("the ledger of `%s` does not match its audit chain: %s", e.Agent, strings.Join(problems, "; "))
}
