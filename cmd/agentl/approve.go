package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "approve",
		Usage:     "sign one approval for exactly the action shown, or answer a question",
		ArgsUsage: "ID",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "answer", Usage: "reply to a question with `TEXT` (default: yes)"},
			approverKeyFlag(), stateFlag(), formatFlag(),
		},
		Action: func(c *cli.Context) error {
			response := host.Response{Approve: true}
			if c.IsSet("answer") {
				response.Reply = replyValue(c.String("answer"))
				if response.Reply.Text() == "" {
					return errors.New("--answer is empty; give the reply, or leave the flag out to answer yes")
				}
			}
			return answerRequest(c, response, "approved")
		},
	}, &cli.Command{
		Name:      "reject",
		Usage:     "refuse an action, or answer a question with no",
		ArgsUsage: "ID",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "reason", Usage: "say why, in `TEXT` that the audit chain keeps"},
			approverKeyFlag(), stateFlag(), formatFlag(),
		},
		Action: func(c *cli.Context) error {
			return answerRequest(c, host.Response{Reason: c.String("reason")}, "rejected")
		},
	})
}

func approverKeyFlag() cli.Flag {
	return &cli.StringFlag{Name: "key", Usage: "sign as the approver whose SSH key is in `FILE` (default: sign as the owner)"}
}

// signAnswer answers as the approver whom --key names, or else as the owner.
func signAnswer(c *cli.Context, state *admin.State, id string, response host.Response) (host.Request, error) {
	if !c.IsSet("key") {
		return state.Answer(c.Context, id, response)
	}
	key, err := admin.OpenApproverKey(c.String("key"))
	if err != nil {
		return host.Request{}, err
	}
	return state.Vote(c.Context, id, key, response)
}

func answerRequest(c *cli.Context, response host.Response, said string) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		request, err := signAnswer(c, state, args[0], response)
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, map[string]host.Request{said: request})
		}
		writeRequest(c.App.Writer, &request)
		switch request.Kind {
		case admin.Notice:
			fmt.Fprintln(c.App.Writer, "dismissed")
		case admin.Question:
			next, err := whatFollows(c, state, request.Run)
			if err != nil {
				return err
			}
			fmt.Fprintln(c.App.Writer, "answered; "+next)
		case admin.Approval:
			if request.Needs != "" {
				fmt.Fprintln(c.App.Writer, "your approval is signed; the action still needs", request.Needs)
				return nil
			}
			next, err := whatFollows(c, state, request.Run)
			if err != nil {
				return err
			}
			fmt.Fprintln(c.App.Writer, said+"; "+next)
		}
		return nil
	})
}

// whatFollows says what takes up a run for which the owner has cleared the way.
func whatFollows(c *cli.Context, state *admin.State, run string) (string, error) {
	isCall, err := state.IsCall(c.Context, run)
	if isCall || err != nil {
		return "the guard goes by that when it has the same call again", err
	}
	outlook, err := state.Outlook(c.Context, run)
	switch {
	case outlook.Paused:
		return fmt.Sprintf("the agent is paused, so nothing goes on before `agentl resume %s`", outlook.Agent), err
	case outlook.Attended:
		return "the process that is running the agent goes on by itself", err
	}
	return "the next `agentl run` goes on", err
}
