package main

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/fatih/color"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/expr"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "approvals",
		Usage:     "list what waits for a human: approvals, questions, actions in doubt and notices",
		ArgsUsage: "[AGENT]",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "reveal", Usage: "also show arguments that are under NEVER SEND"},
			&cli.StringFlag{Name: "key", Usage: "list only what asks the groups of the approver whose SSH key is in `FILE`"},
			stateFlag(), formatFlag(),
		},
		Action: listApprovals,
	})
}

func listApprovals(c *cli.Context) error {
	args, err := operands(c, 0, 1)
	if err != nil {
		return err
	}
	filter := admin.InboxFilter{Reveal: c.Bool("reveal")}
	if c.IsSet("key") {
		if filter.Approver, err = admin.ReadPublicKey(c.String("key")); err != nil {
			return err
		}
	}
	return withState(c, func(state *admin.State) error {
		if len(args) == 1 {
			agent, err := state.Find(c.Context, args[0])
			if err != nil {
				return err
			}
			filter.Agent = agent.ID
		}
		waiting, err := state.Waiting(c.Context, filter)
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, waiting)
		}
		out := bufio.NewWriter(c.App.Writer)
		writeWaiting(out, &waiting)
		return out.Flush()
	})
}

func writeWaiting(w io.Writer, waiting *admin.Waiting) {
	requests := slices.Concat(waiting.Approvals, waiting.Notices)
	if len(requests)+len(waiting.InDoubt) == 0 {
		fmt.Fprintln(w, "nothing waits for a human")
	}
	for _, doubt := range waiting.InDoubt {
		writeRequestHeading(w, doubt.ID, "in doubt", doubt.Agent, doubt.Key)
		writeEntry(w, "action", callText(doubt.Tool, doubt.Args, inFull))
		if doubt.Detail != "" {
			writeDetail(w, doubt.Detail)
		}
		writeEntry(w, "next", fmt.Sprintf("find out, then `agentl resolve %s --done` or `--not-done`", doubt.ID))
		fmt.Fprintln(w)
	}
	for _, request := range requests {
		writeRequest(w, &request)
		writeEntry(w, "next", fmt.Sprintf(nextStep(&request), request.ID))
		fmt.Fprintln(w)
	}
}

// nextStep is the command that answers a request, as a format for its id.
func nextStep(request *host.Request) string {
	switch request.Kind {
	case admin.Approval:
		const asMember = "`agentl approve %s --key FILE` or `agentl reject %[1]s --key FILE --reason TEXT`"
		if !request.AwaitsOwner {
			return asMember
		}
		if len(request.Quorums) > 0 {
			return asMember + "; the owner gives no `--key`"
		}
		return "`agentl approve %s` or `agentl reject %[1]s`"
	case admin.Question:
		return "`agentl approve %s --answer TEXT`"
	case admin.Notice:
		return "`agentl approve %s` dismisses it"
	}
	return "`agentl approve %s`"
}

func writeRequestHeading(w io.Writer, id, kind, agent, key string) {
	if key != "" {
		agent += ", record " + key
	}
	fmt.Fprintf(w, "%s  %s  %s\n", color.New(color.Bold).Sprint(id), paint(kind, 0), source.Printable(agent))
}

// writeRequest shows all that a human needs to answer: the exact arguments, where each came from, the judgments and the reasons.
func writeRequest(w io.Writer, request *host.Request) {
	writeRequestHeading(w, request.ID, string(request.Kind), request.Agent, request.Key)
	switch request.Kind {
	case admin.Approval:
		writeEntry(w, "action", callText(request.Tool, request.Args, inFull))
	case admin.Question:
		writeEntry(w, "asks", request.Who+": "+request.Text)
	case admin.Notice:
		writeEntry(w, "says", request.Text)
	}
	for _, origin := range request.Origins {
		writeDetail(w, fmt.Sprintf("%s comes from %s (%s)", origin.Arg, origin.From, strings.Join(origin.Sources, ", ")))
	}
	if strings.Contains(request.Args.String(), expr.Withheld) {
		writeDetail(w, "`agentl approvals --reveal` shows what is withheld")
	}
	if len(request.Judgments) > 0 {
		writeEntry(w, "judged", judgmentsText(request.Judgments, inFull))
	}
	for _, reason := range request.Reasons {
		writeEntry(w, "because", reason)
	}
	for _, standing := range request.Quorums {
		writeEntry(w, "needs", standing.String())
	}
	if !request.Deadline.IsZero() {
		writeEntry(w, "until", request.Deadline.Local().Format(time.DateTime))
	}
}
