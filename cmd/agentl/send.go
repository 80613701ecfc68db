package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/operator"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "send",
		Usage:     "queue an event, which exactly one run takes",
		ArgsUsage: "AGENT EVENT [JSON]",
		Category:  groupRunning,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    sendEvent,
	})
}

func sendEvent(c *cli.Context) error {
	args, err := operands(c, 2, 3)
	if err != nil {
		return err
	}
	payload := value.Record()
	if len(args) == 3 {
		if payload, err = parseObject("the payload", args[2]); err != nil {
			return err
		}
	}
	return withStore(c, func(s *store.Store) error {
		agent, err := resolveAgent(c, s, args[0])
		if id := declaredID(args[0]); errors.Is(err, registry.ErrUnknown) && id != args[0] {
			agent, err = registry.Enroll(c.Context, s, id, args[0]) // an event may come before the first run
		}
		if err != nil {
			return err
		}
		if err := operator.Send(c.Context, s, agent, args[1], payload); err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, map[string]string{"agent": agent.ID, "queued": args[1]})
		}
		_, err = fmt.Fprintf(c.App.Writer, "`%s` is queued for the next run of %s\n", source.Printable(args[1]), agent.ID)
		return err
	})
}
