package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/kill"
	"github.com/agentl-dev/agentl/host/operator"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "kill",
		Usage:     "stop an agent for good; it needs no key, and deletes nothing",
		ArgsUsage: "AGENT",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "descendants", Usage: "also kill its children, and theirs"},
			&cli.StringFlag{Name: "reason", Usage: "put `TEXT` into the audit record"},
			stateFlag(), formatFlag(),
		},
		Action: killAgents,
	})
}

func killAgents(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	target := kill.Target{Operand: args[0], Declared: declaredID(args[0])}
	var reports []kill.Report
	err = withStore(c, func(s *store.Store) error {
		agents, err := store.Read(c.Context, s, "", target.Agents)
		if err == nil {
			reports, err = operator.Kill(c.Context, s, agents, c.String("reason"), c.Bool("descendants"))
		}
		return err
	})
	if _, storeFailed := errors.AsType[*store.Error](err); (storeFailed || errors.Is(err, registry.ErrUnknown)) && len(reports) == 0 {
		reports, err = kill.WithoutDatabase(c.String("state"), target, c.Bool("descendants"), err)
	}
	if len(reports) == 0 {
		return err
	}
	return errors.Join(err, printKills(c, reports))
}

func printKills(c *cli.Context, reports []kill.Report) (err error) {
	if wantsJSON(c) {
		err = printJSON(c, map[string][]kill.Report{"agents": reports})
	}
	for _, r := range reports {
		if !wantsJSON(c) {
			printKill(c.App.Writer, r)
		}
		if err == nil && (r.HookFailed != "" || r.State == registry.Moved) {
			err = statusFindings
		}
	}
	return err
}

func printKill(w io.Writer, r kill.Report) {
	fate, notes := r.Tell()
	fmt.Fprintln(w, fate)
	for _, note := range notes {
		fmt.Fprintln(w, " ", source.Printable(note))
	}
}
