package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/owner"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/lang/source"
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
	if err == nil && c.Bool("rebuild") {
		err = asOwner(c, args[0], func(s *store.Store, key *owner.Key, agent string) error {
			return s.UpdateInBulk(c.Context, []string{agent}, func(tx *store.Tx) error {
				if err := owner.Record(tx, key, "rebuild", struct{}{}); err != nil {
					return err
				}
				return treasury.Rebuild(tx)
			})
		})
	}
	if err != nil {
		return err
	}
	write := map[string]func(*bufio.Writer, *store.Tx, bool) error{"text": ledgerText, "json": ledgerJSON, "csv": ledgerCSV}[c.String("format")]
	return withAgent(c, args[0], func(s *store.Store, agent registry.Agent) error {
		out := bufio.NewWriter(c.App.Writer)
		if err := s.View(c.Context, agent.ID, func(tx *store.Tx) error { return write(out, tx, c.Bool("reveal")) }); err != nil {
			return err
		}
		return out.Flush()
	})
}

func ledgerText(out *bufio.Writer, tx *store.Tx, reveal bool) error {
	const row = "%-19s  %-9s  %-20s  %11s  %11s  %s"
	fmt.Fprintf(out, row+"\n", "TIME (UTC)", "KIND", "ACCOUNTS", "AMOUNT", "BALANCE", "ABOUT")
	_, err := treasury.Statement(tx, reveal, func(l *treasury.Line) error {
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
		_, err := fmt.Fprintf(out, row+"\n", l.Time.Format(time.DateTime), l.Kind, accounts, l.Amount, l.Balance, source.Printable(strings.TrimSpace(about)))
		return err
	})
	return err
}

func ledgerJSON(out *bufio.Writer, tx *store.Tx, reveal bool) error {
	fmt.Fprintf(out, `{"agent":%q,"entries":[`, tx.Agent())
	separator := ""
	balance, err := treasury.Statement(tx, reveal, func(l *treasury.Line) error {
		text, err := json.Marshal(l)
		fmt.Fprintf(out, "%s%s", separator, text)
		separator = ","
		return err
	})
	fmt.Fprintf(out, `],"balance":%q}`+"\n", balance.Decimal())
	return err
}

func ledgerCSV(out *bufio.Writer, tx *store.Tx, reveal bool) error {
	rows := csv.NewWriter(out)
	defer rows.Flush()
	if err := rows.Write([]string{"number", "time", "kind", "from", "to", "amount", "balance", "party", "reference", "strategy", "tool", "key"}); err != nil {
		return err
	}
	_, err := treasury.Statement(tx, reveal, func(l *treasury.Line) error {
		return rows.Write([]string{
			strconv.FormatInt(l.Number, 10), l.Time.Format(time.RFC3339), string(l.Kind), string(l.From), string(l.To),
			l.Amount.Decimal(), l.Balance.Decimal(), inertCell(l.Party), inertCell(l.Reference), inertCell(l.Strategy), inertCell(l.Tool), l.Key,
		})
	})
	return err
}

// inertCell keeps a spreadsheet from reading text as a formula. One that splits at semicolons would begin a cell after each.
func inertCell(text string) string {
	parts := strings.Split(source.Printable(text), ";")
	for i, part := range parts {
		if strings.IndexAny(strings.TrimLeft(strings.TrimSpace(part), `"`), "=+-@＝＋－＠") == 0 {
			parts[i] = "'" + part
		}
	}
	return strings.Join(parts, ";")
}
