package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/kill"
	"github.com/agentl-dev/agentl/host/operator"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/diag"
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
	switch {
	case r.State == registry.Moved:
		fmt.Fprintf(w, "%s was moved to another store, and must be killed there\n", r.Agent)
	case r.Already:
		fmt.Fprintf(w, "%s was %s already\n", r.Agent, r.State)
	default:
		fmt.Fprintf(w, "%s is killed\n", r.Agent)
	}
	list := func(format string, items ...string) {
		for _, item := range items {
			if item != "" {
				fmt.Fprintf(w, "  "+format+"\n", source.Printable(item))
			}
		}
	}
	list("confirmed by %s", r.Confirmed...)
	list("not confirmed by %s; it can record no further action", r.Unconfirmed...)
	if r.Voided > 0 {
		list("voided %s", diag.Plural(r.Voided, "pending request"))
	}
	list("could not recall: %s", r.Unrecalled...)
	list("%s", r.HookFailed)
	list("the audit chain does not show all of this yet; kill it again once this is mended: %s", r.Unrecorded)
	list("living descendants, which --descendants kills too: %s", strings.Join(r.Living, ", "))
}
