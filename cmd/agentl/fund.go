package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/lineage"
	"github.com/agentl-dev/agentl/host/owner"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/host/wallet"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "fund",
		Usage:     "add dollars to an agent's balance; write 125 or 12.50",
		ArgsUsage: "AGENT AMOUNT",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "income", Usage: "record revenue from outside, and not the owner's capital"},
			&cli.StringFlag{Name: "receipt", Usage: "give the income the receipt `ID` that an EARNS tool returns"},
			stateFlag(), formatFlag(),
		},
		Action: func(c *cli.Context) error { return moveMoney(c, fund, true) },
	}, &cli.Command{
		Name:      "withdraw",
		Usage:     "take dollars back from an agent, living or not",
		ArgsUsage: "AGENT AMOUNT",
		Category:  groupOwner,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    func(c *cli.Context) error { return moveMoney(c, withdraw, false) },
	})
}

// movement is the report of fund and withdraw.
type movement struct {
	Agent   string      `json:"agent"`
	Amount  value.Money `json:"amount"`
	Balance value.Money `json:"balance"`
	Receipt string      `json:"receipt,omitempty"`
}

// A mover returns the words for what it did.
type mover func(*cli.Context, *store.Store, *owner.Key, wallet.Wallet, *movement) (string, error)

func fund(c *cli.Context, _ *store.Store, key *owner.Key, w wallet.Wallet, m *movement) (words string, err error) {
	deposit := wallet.Deposit{Amount: m.Amount, Income: c.Bool("income"), Receipt: c.String("receipt")}
	if deposit.Receipt != "" && !deposit.Income {
		return "", errors.New("only income has a receipt; add --income")
	}
	if m.Receipt, err = w.Fund(c.Context, key, deposit); deposit.Income {
		return fmt.Sprintf("recorded %s of income for %s, under the receipt %s", m.Amount, m.Agent, source.Printable(m.Receipt)), err
	}
	return fmt.Sprintf("funded %s with %s", m.Agent, m.Amount), err
}

func withdraw(c *cli.Context, s *store.Store, key *owner.Key, w wallet.Wallet, m *movement) (string, error) {
	if err := lineage.Reclaim(c.Context, s, m.Agent); err != nil {
		return "", err
	}
	return fmt.Sprintf("withdrew %s from %s", m.Amount, m.Agent), w.Withdraw(c.Context, key, m.Amount)
}

func moveMoney(c *cli.Context, move mover, mayBeNew bool) error {
	args, err := operands(c, 2, 2)
	if err != nil {
		return fmt.Errorf("%w (write the amount with no dollar sign, which a shell would eat)", err)
	}
	amount, err := value.ParseMoney(args[1])
	if err != nil {
		return err
	}
	if amount <= 0 {
		return fmt.Errorf("the amount must be above zero, and is %s", amount)
	}
	if id := declaredID(args[0]); mayBeNew && id != args[0] {
		if err := withStore(c, func(s *store.Store) error { return enrollIfNew(c, s, id, args[0]) }); err != nil {
			return err
		}
	}
	return asOwner(c, args[0], func(s *store.Store, key *owner.Key, agent string) error {
		return lineage.WithWallet(c.Context, s, agent, func(w wallet.Wallet) error {
			m := movement{Agent: agent, Amount: amount}
			words, err := move(c, s, key, w, &m)
			if err != nil {
				return err
			}
			status, _, err := lineage.Examined(c.Context, s, agent)
			if m.Balance = status.Balance; err != nil {
				return fmt.Errorf("%s, and then: %w", words, err)
			}
			if !status.DiesAt.IsZero() {
				fmt.Fprintf(c.App.ErrWriter, "warning: %s has under %s, and dies at %s unless it earns or is funded\n",
					agent, treasury.Subsistence, status.DiesAt.Format(time.RFC3339))
			}
			if wantsJSON(c) {
				return printJSON(c, m)
			}
			_, err = fmt.Fprintf(c.App.Writer, "%s; its balance is %s\n", words, m.Balance)
			return err
		})
	})
}

// enrollIfNew lets a file be funded before it has been signed or run.
func enrollIfNew(c *cli.Context, s *store.Store, id, file string) error {
	_, err := resolveAgent(c, s, file)
	if errors.Is(err, registry.ErrUnknown) {
		_, err = registry.Enroll(c.Context, s, id, file)
	}
	return err
}
