package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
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
		Action: fund,
	}, &cli.Command{
		Name:      "withdraw",
		Usage:     "take dollars back from an agent, living or not",
		ArgsUsage: "AGENT AMOUNT",
		Category:  groupOwner,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    withdraw,
	})
}

func fund(c *cli.Context) error {
	return transfer(c, func(state *admin.State, agent string, amount value.Money) (admin.Transfer, error) {
		return state.Fund(c.Context, agent, admin.Deposit{Amount: amount, Income: c.Bool("income"), Receipt: c.String("receipt")})
	})
}

func withdraw(c *cli.Context) error {
	return transfer(c, func(state *admin.State, agent string, amount value.Money) (admin.Transfer, error) {
		return state.Withdraw(c.Context, agent, amount)
	})
}

// transfer reads the operands AGENT AMOUNT, and prints what the verb did with them.
func transfer(c *cli.Context, verb func(*admin.State, string, value.Money) (admin.Transfer, error)) error {
	args, err := operands(c, 2, 2)
	if err != nil {
		return fmt.Errorf("%w (write the amount with no dollar sign, which a shell would eat)", err)
	}
	amount, err := value.ParseMoney(args[1])
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		done, err := verb(state, args[0], amount)
		if err != nil {
			return refusedIsAFinding(err)
		}
		if wantsJSON(c) {
			return printJSON(c, done)
		}
		_, err = fmt.Fprintf(c.App.Writer, "%s; its balance is %s\n", done.Summary, done.Balance)
		return err
	})
}
