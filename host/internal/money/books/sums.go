package books

import (
	"cmp"
	"slices"
	"time"

	"github.com/agentl-dev/agentl/host/gate"
	"github.com/agentl-dev/agentl/host/internal/audit"
	"github.com/agentl-dev/agentl/lang/secret"
	"github.com/agentl-dev/agentl/lang/value"
)

// Sum adds up payments. Amount leaves out those whose amount is secret, which Withheld counts.
type Sum struct {
	Amount          value.Money
	Count, Withheld int
}

func (s Sum) plus(other Sum) Sum {
	return Sum{Amount: s.Amount + other.Amount, Count: s.Count + other.Count, Withheld: s.Withheld + other.Withheld}
}

func (s Sum) minus(other Sum) Sum {
	return Sum{Amount: s.Amount - other.Amount, Count: s.Count - other.Count, Withheld: s.Withheld - other.Withheld}
}

// Period is the calendar days from one to another, both included, in this machine's time zone. A zero time leaves that end open.
type Period struct{ From, To time.Time }

// day is a date spelled as a number, such as 20270310, so that a later one is greater.
type day int32

func dayOf(t time.Time) day {
	year, month, date := t.Local().Date()
	return day(year*10000 + int(month)*100 + date)
}

// days returns the period's first day, and a number just above its last.
func (p Period) days() (first, end day) {
	if p.To.IsZero() {
		return dayOf(p.From), 1 << 30
	}
	return dayOf(p.From), dayOf(p.To) + 1
}

// account keeps the running sum at the end of each day on which it changed, so that any period is one subtraction.
type account struct {
	name string
	ends []dayEnd
}

type dayEnd struct {
	day day
	sum Sum
}

func (a *account) find(d day) (at int, found bool) {
	return slices.BinarySearchFunc(a.ends, d, func(end dayEnd, d day) int { return cmp.Compare(end.day, d) })
}

func (a *account) before(d day) Sum {
	at, _ := a.find(d)
	if at == 0 {
		return Sum{}
	}
	return a.ends[at-1].sum
}

func (a *account) add(d day, sum Sum) {
	at, found := a.find(d)
	if !found {
		a.ends = slices.Insert(a.ends, at, dayEnd{day: d, sum: a.before(d)})
	}
	for i := at; i < len(a.ends); i++ {
		a.ends[i].sum = a.ends[i].sum.plus(sum)
	}
}

func (a *account) between(first, end day) Sum { return a.before(end).minus(a.before(first)) }

type accounts map[string]*account

func (all accounts) of(name string) *account { return all.under(name, name) }

// ofPayee takes two spellings for one payee where the gate does. A placeholder stays apart from a payee who is called "Erased".
func (all accounts) ofPayee(name string) *account {
	if name == audit.Erased || name == secret.Withheld {
		return all.under("\x00"+name, name)
	}
	return all.under(gate.Fold(name), name)
}

func (all accounts) under(key, name string) *account {
	if all[key] == nil {
		all[key] = &account{name: name}
	}
	return all[key]
}

// Total is the sum under one name.
type Total struct {
	Name string
	Sum
}

// Ranking is the largest totals of a period, and the sum of the others.
type Ranking struct {
	Largest []Total
	Others  int
	Rest    Sum
}

const totalsTold = 10

// rank keeps only the largest in order, since there may be a payee for every payment.
func (all accounts) rank(first, end day) Ranking {
	var r Ranking
	for _, a := range all {
		total := Total{Name: a.name, Sum: a.between(first, end)}
		if total.Count == 0 {
			continue
		}
		at, _ := slices.BinarySearchFunc(r.Largest, total, func(a, b Total) int {
			return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name))
		})
		r.Largest = slices.Insert(r.Largest, at, total)
		if len(r.Largest) > totalsTold {
			r.Others++
			r.Rest = r.Rest.plus(r.Largest[totalsTold].Sum)
			r.Largest = r.Largest[:totalsTold]
		}
	}
	return r
}
