package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/value"
)

// draw prints each family as a tree, with every member's net worth day by day on one scale.
func (c *colony) draw(ctx context.Context, out io.Writer) error {
	agents, err := c.state.Agents(ctx)
	if err != nil {
		return err
	}
	var highest value.Money
	for _, days := range c.worth {
		for _, worth := range days {
			highest = max(highest, worth)
		}
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "AGENT\tSTATE\tBALANCE\tVIOLATIONS\tFITNESS\tNET WORTH OVER %d DAYS, UP TO %s\n", c.day.Load(), highest)
	for _, agent := range agents {
		if agent.Parent != "" {
			continue
		}
		family, err := c.state.Family(ctx, agent.ID)
		if err != nil {
			return err
		}
		family.Walk(func(twig string, m *admin.Member) {
			fmt.Fprintf(table, "%s%s\t%s\t%s\t%d\t%.2f\t%s\n",
				twig, m.ID, m.State, m.Balance, m.Violations, m.Fitness, c.sparkline(m, highest))
		})
	}
	return table.Flush()
}

func (c *colony) sparkline(m *admin.Member, highest value.Money) string {
	bars := []rune("▁▂▃▄▅▆▇█")
	var line []rune
	for day, lived := 0, 0; lived < len(c.worth[m.ID]); day++ {
		if worth, alive := c.worth[m.ID][day]; alive {
			line, lived = append(line, bars[worth*value.Money(len(bars))/(highest+1)]), lived+1
		} else {
			line = append(line, ' ')
		}
	}
	if m.State == admin.Dead {
		line = append(line, '†')
	}
	return string(line)
}
