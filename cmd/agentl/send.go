package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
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
	return withState(c, func(state *admin.State) error {
		agent, err := state.Send(c.Context, args[0], args[1], payload)
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, map[string]string{"agent": agent, "queued": args[1]})
		}
		_, err = fmt.Fprintf(c.App.Writer, "`%s` is queued for the next run of %s\n", source.Printable(args[1]), agent)
		return err
	})
}
