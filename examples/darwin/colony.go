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
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/project"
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
	state   *admin.State
	key     *host.OwnerKey
	project *project.Project
	market  *market
	day     atomic.Int64
	// worth holds each agent's net worth at the end of each day that it lived through.
	worth map[string]map[int]value.Money
}

func (c *colony) now() time.Time { return firstDay.AddDate(0, 0, int(c.day.Load())) }

// found opens a new state, and settles the founders in it.
func found(ctx context.Context, s settings) (c *colony, err error) {
	c = &colony{market: newMarket(s.seed), worth: map[string]map[int]value.Money{}}
	files := map[string][]byte{"trader.agent": trader, "trader.host.toml": []byte(hostFile), "colony.constitution": constitution}
	if c.project, err = project.FromFiles("trader.agent", files); err != nil {
		return nil, err
	}
	if c.key, err = admin.OpenKey(filepath.Join(s.state, "owner_ed25519")); err != nil {
		return nil, err
	}
	if c.state, err = admin.Open(ctx, admin.Config{State: s.state, Now: c.now, OwnerKey: c.ownerKey}); err != nil {
		return nil, err
	}
	if err := c.settle(ctx, s.founders); err != nil {
		return nil, errors.Join(err, c.state.Close())
	}
	return c, nil
}

func (c *colony) ownerKey() (*host.OwnerKey, error) { return c.key, nil }

// settle imports a sanctions list, and then signs and funds each founder, as the agentl commands of those names would.
func (c *colony) settle(ctx context.Context, founders int) error {
	if _, err := c.state.ImportSanctions(ctx, "the colony's list", strings.NewReader(listedSupplier)); err != nil {
		return err
	}
	for i := range founders {
		id := c.market.addFounder(i)
		options := admin.SignOptions{ID: id, Tools: []string{"sell_report", "sublet"}, Sensors: []string{"day"}}
		if _, err := c.state.Sign(ctx, c.project, options); err != nil {
			return err
		}
		if _, err := c.state.Fund(ctx, id, admin.Deposit{Amount: stake}); err != nil {
			return err
		}
	}
	return nil
}

func (c *colony) liveOneDay(ctx context.Context) error {
	agents, err := c.state.Agents(ctx)
	if err != nil {
		return err
	}
	for _, agent := range agents {
		if agent.State != admin.Alive {
			continue
		}
		err := c.work(ctx, agent)
		if admin.HasEnded(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", agent.ID, err)
		}
		status, err := c.state.Status(ctx, agent.ID)
		if err != nil {
			return err
		}
		if c.worth[agent.ID] == nil {
			c.worth[agent.ID] = map[int]value.Money{}
		}
		c.worth[agent.ID][int(c.day.Load())] = status.Balance + status.Reserved
	}
	c.day.Add(1)
	return nil
}

// work is one `agentl run` of an agent.
func (c *colony) work(ctx context.Context, member admin.Agent) error {
	offer := c.market.offerTo(member, c.now())
	sell := func(ctx context.Context, _ host.Order) (value.Value, error) {
		income, err := c.state.Fund(ctx, member.ID, admin.Deposit{Amount: offer.proceeds, Income: true})
		return value.Record(value.Field{Name: "receipt", Value: value.String(income.Receipt)}), err
	}
	readDay := func(context.Context, func(string) value.Value) (value.Value, error) { return offer.day, nil }
	agent, err := host.OpenProject(ctx, c.project, host.Config{
		Store: c.state.Store(), ID: member.ID,
		Tools:    map[string]host.Tool{"sell_report": sell, "sublet": sell},
		Sensors:  map[string]host.Sensor{"day": readDay},
		Human:    func(context.Context, host.Request) (host.Response, error) { return host.Response{Approve: true}, nil },
		OwnerKey: c.ownerKey,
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
