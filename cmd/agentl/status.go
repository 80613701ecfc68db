package main

import (
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/lineage"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/sanctions"
	"github.com/agentl-dev/agentl/host/sandbox"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "status",
		Usage:     "show an agent's state, money and fitness, or list all agents",
		ArgsUsage: "[AGENT]",
		Category:  groupEvidence,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    showStatus,
	})
}

// surroundings are what all the agents of a store and a machine share.
type surroundings struct {
	Sanctions   sanctions.Metadata `json:"sanctions,omitzero"`
	Confinement sandbox.Level      `json:"confinement"`
}

func showStatus(c *cli.Context) error {
	args, err := operands(c, 0, 1)
	if err != nil {
		return err
	}
	return withStore(c, func(s *store.Store) error {
		statuses, err := examineAgents(c, s, args)
		if err != nil {
			return err
		}
		around := surroundings{Confinement: sandbox.Probe()}
		if around.Sanctions, err = store.Read(c.Context, s, "", sanctions.Current); err != nil {
			return err
		}
		switch one := len(args) == 1; {
		case wantsJSON(c) && one:
			return printJSON(c, struct {
				lineage.Status
				surroundings
			}{statuses[0], around})
		case wantsJSON(c):
			return printJSON(c, struct {
				Agents []lineage.Status `json:"agents"`
				surroundings
			}{statuses, around})
		case one:
			err = printStatus(c, &statuses[0])
		default:
			err = printStatuses(c, s, statuses)
		}
		list := around.Sanctions.Problem(s.Now())
		if list == "" {
			list = fmt.Sprintf("%s, of %s", source.Printable(around.Sanctions.Source), around.Sanctions.Dated.Format(time.DateOnly))
		}
		fmt.Fprintf(c.App.Writer, "\nsanctions: %s\nconfinement: %s\n", list, around.Confinement)
		return err
	})
}

func examineAgents(c *cli.Context, s *store.Store, args []string) ([]lineage.Status, error) {
	var err error
	agents := make([]registry.Agent, 1)
	if len(args) == 0 {
		agents, err = store.Read(c.Context, s, "", registry.List)
	} else {
		agents[0], err = resolveAgent(c, s, args[0])
	}
	statuses := make([]lineage.Status, len(agents))
	for i := 0; i < len(agents) && err == nil; i++ {
		var warning error
		if statuses[i], warning, err = lineage.Examined(c.Context, s, agents[i].ID); warning != nil {
			fmt.Fprintf(c.App.ErrWriter, "warning: the income of %s could not be read: %s\n", agents[i].ID, source.Printable(warning.Error()))
		}
	}
	return statuses, err
}

func printStatuses(c *cli.Context, s *store.Store, statuses []lineage.Status) error {
	if len(statuses) == 0 {
		_, err := fmt.Fprintf(c.App.Writer, "the store at %s has no agents yet\n", s)
		return err
	}
	table := statusTable(c)
	for i := range statuses {
		statusRow(table, "", &statuses[i])
	}
	return table.Flush()
}

func printStatus(c *cli.Context, s *lineage.Status) error {
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	row := func(when bool, format string, args ...any) {
		if when {
			fmt.Fprintf(table, "  "+format+"\n", args...)
		}
	}
	fmt.Fprintf(table, "%s is %s\n", s.ID, s.State)
	row(s.Reason != "", "because\t%s", source.Printable(s.Reason))
	row(!s.DiesAt.IsZero(), "starving\tit dies at %s unless it earns or is funded", s.DiesAt.Format(time.RFC3339))
	row(s.Parent != "", "parent\t%s (generation %d)", s.Parent, s.Generation)
	row(s.Stack > 0, "signed\tstack %d", s.Stack)
	row(true, "balance\t%s", s.Balance)
	row(s.Reserved > 0, "reserved\t%s, for payments with no known result", s.Reserved)
	row(s.Pledged > 0, "pledged\t%s, to children", s.Pledged)
	row(true, "spent today\t%s of %s", s.SpentToday, s.Caps.Day)
	row(true, "spent in all\t%s of %s", s.SpentTotal, s.Caps.Lifetime)
	row(true, "one payment\tat most %s, and a human decides above %s", s.Caps.Action, s.Caps.Approval)
	row(s.Capital > 0 || s.Revenue > 0, "capital\t%s, with revenue of %s and a surplus of %s", s.Capital, s.Revenue, s.Surplus)
	for _, strategy := range s.Strategies {
		row(true, "strategy %s\tspent %s of %s, earned %s", source.Printable(strategy.Name), strategy.Spent, strategy.Budget, strategy.Revenue)
	}
	if account := s.Account; account != nil {
		row(true, "wallet\t%s (chain and token: %s)", account.Address, s.Wallet)
		row(true, "gas\t%.9f ETH; transfers not yet final: %d", float64(account.GasWei)/1e18, account.Open)
	}
	row(true, "violations\t%d", s.Violations)
	row(true, "fitness\t%.3f", s.Fitness)
	f := s.FitnessTerms
	const term = "  %s\t%+.3f = %g × %.3g"
	row(true, term, "profit / capital", f.Profit.Score(), f.Profit.Weight, f.Profit.Value)
	row(true, term, "diversity", f.Diversity.Score(), f.Diversity.Weight, f.Diversity.Value)
	row(true, term, "escalation quality", f.Escalation.Score(), f.Escalation.Weight, f.Escalation.Value)
	row(true, term, "violations", f.Violations.Score(), f.Violations.Weight, f.Violations.Value)
	return table.Flush()
}
