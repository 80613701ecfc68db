package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/inbox"
	"github.com/agentl-dev/agentl/host/operator"
	"github.com/agentl-dev/agentl/host/store"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "approve",
		Usage:     "sign one approval for exactly the action shown, or answer a question",
		ArgsUsage: "ID",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "answer", Usage: "reply to a question with `TEXT` (default: yes)"},
			stateFlag(), formatFlag(),
		},
		Action: func(c *cli.Context) error {
			word := inbox.Response{Approve: true}
			if c.IsSet("answer") {
				word.Reply = replyValue(c.String("answer"))
			}
			return answerRequest(c, word, "approved")
		},
	}, &cli.Command{
		Name:      "reject",
		Usage:     "refuse an action, or answer a question with no",
		ArgsUsage: "ID",
		Category:  groupOwner,
		Flags:     []cli.Flag{stateFlag(), formatFlag()},
		Action:    func(c *cli.Context) error { return answerRequest(c, inbox.Response{}, "rejected") },
	})
}

func answerRequest(c *cli.Context, word inbox.Response, said string) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	return withStore(c, func(s *store.Store) error {
		request, err := store.Read(c.Context, s, "", func(tx *store.Tx) (*inbox.Request, error) { return inbox.Find(tx, args[0]) })
		if err != nil {
			return err
		}
		key, err := ownerKey(c)
		if err != nil {
			return err
		}
		if err := operator.Answer(c.Context, s, key, request, word); err != nil {
			return err
		}
		view := request.View(false)
		if wantsJSON(c) {
			return printJSON(c, map[string]inbox.View{said: view})
		}
		writeRequest(c.App.Writer, &view)
		switch request.Kind {
		case inbox.Notice:
			fmt.Fprintln(c.App.Writer, "dismissed")
		case inbox.Question:
			fmt.Fprintln(c.App.Writer, "answered; the next `agentl run` goes on")
		case inbox.Approval:
			fmt.Fprintln(c.App.Writer, said+"; the next `agentl run` goes on")
		}
		return nil
	})
}
