package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/host/inbox"
	"github.com/agentl-dev/agentl/host/kill"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/lineage"
	"github.com/agentl-dev/agentl/host/owner"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/sanctions"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/host/wallet"
	"github.com/agentl-dev/agentl/lang/value"
)

var (
	//go:embed trader.agent
	trader []byte
	//go:embed colony.constitution
	constitution []byte
)

// hostFile binds the one builtin. The market supplies the rest as functions, and the wallet makes the payments.
const hostFile = `tools.reproduce = { builtin = "reproduce" }`

const stake = 15 * value.Dollar

var firstDay = time.Date(2027, 3, 1, 9, 0, 0, 0, time.UTC)

type colony struct {
	store   *store.Store
	key     *owner.Key
	project *project.Project
	market  *market
	day     atomic.Int64
	// worth holds each agent's net worth at the end of each day that it lived through.
	worth map[string]map[int]value.Money
}

func (c *colony) now() time.Time { return firstDay.AddDate(0, 0, int(c.day.Load())) }

// found signs and funds the founders, as `agentl sign` and `agentl fund` would.
func found(ctx context.Context, s settings) (c *colony, err error) {
	c = &colony{market: newMarket(s.seed), worth: map[string]map[int]value.Money{}}
	files := map[string][]byte{"trader.agent": trader, "trader.host.toml": []byte(hostFile), "colony.constitution": constitution}
	if c.project, err = project.FromFiles("trader.agent", files); err != nil {
		return nil, err
	}
	if c.key, err = owner.Open(filepath.Join(s.state, "owner_ed25519")); err != nil {
		return nil, err
	}
	list, err := sanctions.Read("the colony's list", strings.NewReader(listedSupplier))
	if err != nil {
		return nil, err
	}
	if c.store, err = store.Open(ctx, s.state, store.WithClock(c.now)); err != nil {
		return nil, err
	}
	_, err = sanctions.Import(ctx, c.store, c.key, list)
	provided := hostfile.Provided{Tools: []string{"sell_report", "sublet"}, Sensors: []string{"day"}}
	for i := 0; i < s.founders && err == nil; i++ {
		id := c.market.addFounder(i)
		if _, err = layers.Sign(ctx, c.store, c.key, id, "", c.project, provided); err == nil {
			_, err = c.deposit(ctx, id, wallet.Deposit{Amount: stake})
		}
	}
	if err != nil {
		return nil, errors.Join(err, c.store.Close())
	}
	return c, nil
}

func (c *colony) deposit(ctx context.Context, id string, d wallet.Deposit) (receipt string, err error) {
	err = lineage.WithWallet(ctx, c.store, id, func(w wallet.Wallet) (err error) {
		receipt, err = w.Fund(ctx, c.key, d)
		return err
	})
	return receipt, err
}

func (c *colony) liveOneDay(ctx context.Context) error {
	agents, err := store.Read(ctx, c.store, "", registry.List)
	if err != nil {
		return err
	}
	for _, agent := range agents {
		if agent.State != registry.Alive {
			continue
		}
		if err := c.work(ctx, agent); kill.Final(err) {
			continue
		} else if err != nil {
			return fmt.Errorf("%s: %w", agent.ID, err)
		}
		totals, err := store.Read(ctx, c.store, agent.ID, treasury.CurrentTotals)
		if err != nil {
			return err
		}
		if c.worth[agent.ID] == nil {
			c.worth[agent.ID] = map[int]value.Money{}
		}
		c.worth[agent.ID][int(c.day.Load())] = totals.NetWorth()
	}
	c.day.Add(1)
	return nil
}

// work is one `agentl run` of an agent.
func (c *colony) work(ctx context.Context, member registry.Agent) error {
	offer := c.market.offerTo(member, c.now())
	sell := func(ctx context.Context, _ host.Order) (value.Value, error) {
		receipt, err := c.deposit(ctx, member.ID, wallet.Deposit{Amount: offer.proceeds, Income: true})
		return value.Record(value.Field{Name: "receipt", Value: value.String(receipt)}), err
	}
	agent, err := host.OpenProject(ctx, c.project, host.Config{
		Store: c.store, ID: member.ID,
		Tools:    map[string]host.Tool{"sell_report": sell, "sublet": sell},
		Sensors:  map[string]host.Sensor{"day": func(context.Context, func(string) value.Value) (value.Value, error) { return offer.day, nil }},
		Human:    func(context.Context, inbox.View) (inbox.Response, error) { return inbox.Response{Approve: true}, nil },
		OwnerKey: func() (*owner.Key, error) { return c.key, nil },
	})
	if err != nil {
		return err
	}
	summary, err := agent.Run(ctx, host.Batch{Jobs: 1})
	if err == nil && summary.Done != 1 {
		err = fmt.Errorf("its day did not end well: %+v", summary)
	}
	return errors.Join(err, agent.Close())
}
