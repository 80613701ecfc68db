package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "ledger",
		Usage:     "list every movement of an agent's money",
		ArgsUsage: "AGENT",
		Category:  groupEvidence,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "rebuild", Usage: "first work out the totals again from the entries; it needs the owner's key"},
			&cli.BoolFlag{Name: "reveal", Usage: "also show payees and references that are under NEVER SEND"},
			stateFlag(), formatFlag("csv"),
		},
		Action: showLedger,
	})
}

func showLedger(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	formats := map[string]func(*bufio.Writer, statement) error{"text": ledgerText, "json": ledgerJSON, "csv": ledgerCSV}
	return withState(c, func(state *admin.State) error {
		if c.Bool("rebuild") {
			if err := state.RebuildLedger(c.Context, args[0]); err != nil {
				return err
			}
		}
		agent, err := state.Find(c.Context, args[0])
		if err != nil {
			return err
		}
		walk := func(each func(*admin.LedgerLine) error) (value.Money, error) {
			return state.Ledger(c.Context, agent.ID, c.Bool("reveal"), each)
		}
		out := bufio.NewWriter(c.App.Writer)
		err = formats[c.String("format")](out, statement{agent: agent.ID, walk: walk})
		// The entries come first, so that a warning is what stays on the screen.
		if err := out.Flush(); err != nil {
			return err
		}
		if differs, ok := errors.AsType[*admin.LedgerError](err); ok {
			fmt.Fprintln(c.App.ErrWriter, "warning:", differs)
			return statusFindings
		}
		return err
	})
}

// statement is an agent's ledger, which is printed as it is read because it may not fit in memory.
type statement struct {
	agent string
	walk  func(each func(*admin.LedgerLine) error) (balance value.Money, err error)
}

func ledgerText(out *bufio.Writer, ledger statement) error {
	const row = "%-19s  %-9s  %-20s  %11s  %11s  %s"
	fmt.Fprintf(out, row+"\n", "TIME (UTC)", "KIND", "ACCOUNTS", "AMOUNT", "BALANCE", "ABOUT")
	_, err := ledger.walk(func(l *admin.LedgerLine) error {
		accounts, about := "", l.Party
		if l.From != "" {
			accounts = fmt.Sprintf("%s → %s", l.From, l.To)
		}
		if l.Reference != "" {
			about += " for " + l.Reference
		}
		if l.Strategy != "" {
			about += " (" + l.Strategy + ")"
		}
		about = source.Printable(strings.TrimSpace(about))
		_, err := fmt.Fprintf(out, row+"\n", l.Time.Format(time.DateTime), l.Kind, accounts, l.Amount, l.Balance, about)
		return err
	})
	return err
}

func ledgerJSON(out *bufio.Writer, ledger statement) error {
	fmt.Fprintf(out, `{"agent":%q,"entries":[`, ledger.agent)
	separator := ""
	balance, err := ledger.walk(func(l *admin.LedgerLine) error {
		text, err := json.Marshal(l)
		fmt.Fprintf(out, "%s%s", separator, text)
		separator = ","
		return err
	})
	fmt.Fprintf(out, `],"balance":%q}`+"\n", balance.Decimal())
	return err
}

func ledgerCSV(out *bufio.Writer, ledger statement) error {
	rows := csv.NewWriter(out)
	defer rows.Flush()
	header := []string{"number", "time", "kind", "from", "to", "amount", "balance", "party", "reference", "strategy", "tool", "key"}
	if err := rows.Write(header); err != nil {
		return err
	}
	_, err := ledger.walk(func(l *admin.LedgerLine) error {
		return rows.Write([]string{
			strconv.FormatInt(l.Number, 10), l.Time.Format(time.RFC3339), string(l.Kind), string(l.From), string(l.To),
			l.Amount.Decimal(), l.Balance.Decimal(),
			source.InertCell(l.Party), source.InertCell(l.Reference), source.InertCell(l.Strategy), source.InertCell(l.Tool),
			l.Key,
		})
	})
	return err
}
