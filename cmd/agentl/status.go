package main

import (
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/constitution"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "status",
		Usage:     "show an agent's state, money, limits and fitness, or list all agents",
		ArgsUsage: "[AGENT]",
		Category:  groupEvidence,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    showStatus,
	})
}

func showStatus(c *cli.Context) error {
	args, err := operands(c, 0, 1)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		statuses, err := statusesOf(c, state, args)
		if err != nil {
			return err
		}
		environment, err := state.Environment(c.Context)
		if err != nil {
			return err
		}
		one := len(args) == 1
		var limits []admin.LimitUse
		if one {
			limits = limitsOf(c, state, args[0])
		}
		switch {
		case wantsJSON(c) && one:
			return printJSON(c, struct {
				statusRecord
				Limits []admin.LimitUse `json:"limits,omitempty"`
				admin.Environment
			}{statusRecord: statusRecords(statuses)[0], Limits: limits, Environment: environment})
		case wantsJSON(c):
			return printJSON(c, struct {
				Agents []statusRecord `json:"agents"`
				admin.Environment
			}{Agents: statusRecords(statuses), Environment: environment})
		case one:
			err = printStatus(c, &statuses[0])
			printLimits(c, limits)
		default:
			err = printStatuses(c, state, statuses)
		}
		list := environment.SanctionsProblem
		if list == "" {
			list = fmt.Sprintf("%s, of %s",
				source.Printable(environment.Sanctions.Source), environment.Sanctions.Dated.Format(time.DateOnly))
		}
		fmt.Fprintf(c.App.Writer, "\nsanctions: %s\nconfinement: %s\n", list, environment.Confinement)
		return err
	})
}

// statusesOf reports on the agent that the operand names, or on all if there is no operand.
func statusesOf(c *cli.Context, state *admin.State, args []string) ([]admin.Status, error) {
	if len(args) == 0 {
		return state.Statuses(c.Context)
	}
	one, err := state.Status(c.Context, args[0])
	return []admin.Status{one}, err
}

// limitsOf only warns of a failure, since the rest of a status is most needed when a chain or a source is damaged.
func limitsOf(c *cli.Context, state *admin.State, name string) []admin.LimitUse {
	limits, err := state.Limits(c.Context, name)
	if err != nil {
		fmt.Fprintf(c.App.ErrWriter, "warning: the use of limits could not be read: %s\n", source.Printable(err.Error()))
	}
	return limits
}

func printLimits(c *cli.Context, limits []admin.LimitUse) {
	for i, use := range limits {
		if i == 0 {
			fmt.Fprintln(c.App.Writer, "\nlimits:")
		}
		if i == 0 || use.Rule != limits[i-1].Rule {
			fmt.Fprintf(c.App.Writer, "  %s\n", source.Printable(use.Rule))
		}
		line := use.Tally + " is " + use.Figure()
		if use.PerCall {
			line += "; " + use.Caveat()
		}
		fmt.Fprintf(c.App.Writer, "    %s\n", source.Printable(line))
	}
}

func printStatuses(c *cli.Context, state *admin.State, statuses []admin.Status) error {
	if len(statuses) == 0 {
		_, err := fmt.Fprintf(c.App.Writer, "the store at %s has no agents yet\n", state)
		return err
	}
	table := statusTable(c)
	for i := range statuses {
		statusRow(table, "", &statuses[i])
	}
	return table.Flush()
}

// statusRecord is a status in JSON. Its Caps hides that of Status, so as to be left out for an agent that does not pay.
type statusRecord struct {
	admin.Status
	Caps *constitution.Caps `json:"caps,omitempty"`
}

func statusRecords(statuses []admin.Status) []statusRecord {
	records := make([]statusRecord, len(statuses))
	for i := range statuses {
		records[i].Status = statuses[i]
		if statuses[i].Pays {
			records[i].Caps = &statuses[i].Caps
		}
	}
	return records
}

func printStatus(c *cli.Context, s *admin.Status) error {
	table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	row := func(when bool, format string, args ...any) {
		if when {
			fmt.Fprintf(table, "  "+format+"\n", args...)
		}
	}
	fmt.Fprintf(table, "%s is %s\n", s.ID, s.State)
	row(!s.PausedAt.IsZero(), "since\t%s, until the owner gives `agentl resume %s`", s.PausedAt.Format(time.RFC3339), s.ID)
	row(s.Reason != "", "because\t%s", source.Printable(s.Reason))
	row(s.HookFailed != "", "warning\t%s; `agentl kill %s` runs it again", source.Printable(s.HookFailed), s.ID)
	row(!s.DiesAt.IsZero(), "starving\tit dies at %s unless it earns or is funded", s.DiesAt.Format(time.RFC3339))
	row(s.Parent != "", "parent\t%s (generation %d)", s.Parent, s.Generation)
	row(s.Stack > 0, "signed\tstack %d", s.Stack)
	hasEnded := s.State == admin.Killed || s.State == admin.Dead
	row(s.Queued > 0 && !hasEnded, "queued\t%s, with no run yet", diag.Plural(int(s.Queued), "webhook"))
	row(s.Queued > 0 && hasEnded, "queued\t%s, which will never run", diag.Plural(int(s.Queued), "webhook"))
	row(true, "balance\t%s", s.Balance)
	row(s.Reserved > 0, "reserved\t%s, for payments with no known result and requests to a model", s.Reserved)
	row(s.Pledged > 0, "pledged\t%s, to children", s.Pledged)
	row(s.Pays, "spent today\t%s of %s", s.SpentToday, s.Caps.Day)
	row(s.Pays, "spent in all\t%s of %s", s.SpentTotal, s.Caps.Lifetime)
	row(!s.Pays && s.SpentTotal > 0, "spent\t%s today, %s in all", s.SpentToday, s.SpentTotal)
	row(s.Pays, "one payment\tat most %s, and a human decides above %s", s.Caps.Action, s.Caps.Approval)
	row(s.Capital > 0 || s.Revenue > 0, "capital\t%s, with revenue of %s and a surplus of %s", s.Capital, s.Revenue, s.Surplus)
	for _, strategy := range s.Strategies {
		row(true, "strategy %s\tspent %s of %s, earned %s",
			source.Printable(strategy.Name), strategy.Spent, strategy.Budget, strategy.Revenue)
	}
	if account := s.Account; account != nil {
		row(true, "wallet\t%s (chain and token: %s)", account.Address, s.Wallet)
		row(true, "gas\t%.9f ETH; transfers not yet final: %d", float64(account.GasWei)/1e18, account.Open)
	}
	row(true, "violations\t%d", s.Violations)
	if s.Guard { // fitness is a measure for selection, in which a guard has no part
		return table.Flush()
	}
	row(true, "fitness\t%.3f", s.Fitness)
	f := s.FitnessTerms
	const term = "  %s\t%+.3f = %g × %.3g"
	row(true, term, "profit / capital", f.Profit.Score(), f.Profit.Weight, f.Profit.Value)
	row(true, term, "diversity", f.Diversity.Score(), f.Diversity.Weight, f.Diversity.Value)
	row(true, term, "escalation quality", f.Escalation.Score(), f.Escalation.Weight, f.Escalation.Value)
	row(true, term, "violations", f.Violations.Score(), f.Violations.Weight, f.Violations.Value)
	return table.Flush()
}
