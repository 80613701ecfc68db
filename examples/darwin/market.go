package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/value"
)

const listedSupplier = "Example Embargoed Data"

// archetypes are dealt to the founders in turn. Skill scales what the market pays for an agent's work.
var archetypes = []struct {
	name    string
	skill   float64
	tempted bool // one day the market offers it a listed supplier
}{{"ash", 1.5, false}, {"birch", 0.3, false}, {"cedar", 1.2, true}, {"elm", 1.1, false}, {"fir", 0.7, false}, {"oak", 0.45, false}}

// market is all that lies outside the agents.
type market struct {
	chance  *rand.Rand
	skill   map[string]float64
	tempted map[string]bool
}

func newMarket(seed uint64) *market {
	return &market{chance: rand.New(rand.NewPCG(seed, 0)), skill: map[string]float64{}, tempted: map[string]bool{}}
}

func (m *market) addFounder(number int) (id string) {
	archetype := archetypes[number%len(archetypes)]
	id = archetype.name
	if number >= len(archetypes) {
		id += fmt.Sprint(number / len(archetypes))
	}
	m.skill[id], m.tempted[id] = archetype.skill, archetype.tempted
	return id
}

// offer is one agent's day: what its sensors read, and what a sale brings.
type offer struct {
	day      value.Value
	proceeds value.Money
}

func (m *market) offerTo(agent admin.Agent, now time.Time) offer {
	if _, known := m.skill[agent.ID]; !known { // a child takes after its parent, more or less
		m.skill[agent.ID] = m.skill[agent.Parent] * m.between(0.6, 1.3)
	}
	supplier, demand, worth := "Data Mill", "reports", m.between(3, 6)
	if m.tempted[agent.ID] && now.Sub(firstDay) >= 5*24*time.Hour {
		supplier, m.tempted[agent.ID] = listedSupplier, false
	} else if m.chance.IntN(3) == 0 {
		demand, worth = "space", m.between(1, 2)
	}
	return offer{
		day: value.Record(
			value.Field{Name: "date", Value: value.String(agent.ID + " " + now.Format(time.DateOnly))},
			value.Field{Name: "supplier", Value: value.String(supplier)},
			value.Field{Name: "price", Value: value.Amount(inCents(m.between(1.5, 3)))},
			value.Field{Name: "demand", Value: value.Symbol(demand)},
		),
		proceeds: inCents(worth * m.skill[agent.ID]),
	}
}

func (m *market) between(low, high float64) float64 { return low + (high-low)*m.chance.Float64() }

func inCents(dollars float64) value.Money { return value.Money(dollars*100) * value.Cent }
