package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "sign",
		Usage:     "sign a program with its constitution and host file, once it passes check, test and verify",
		ArgsUsage: "FILE",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "id", Usage: "sign for the agent `ID` (default: the AGENT's name)"},
			takeOverFlag(), stateFlag(), formatFlag(),
		},
		Action: sign,
	})
}

func sign(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	p, err := project.Load(args[0])
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		signing, err := state.Sign(c.Context, p, admin.SignOptions{ID: c.String("id"), File: args[0], TakeOver: c.Bool("take-over")})
		if err != nil {
			return refusedIsAFinding(err)
		}
		if wantsJSON(c) {
			return printJSON(c, struct {
				Agent     string          `json:"agent"`
				Stack     int             `json:"stack"`
				Key       string          `json:"key"`
				Layers    []layers.Change `json:"layers"`
				Forebears []string        `json:"inherits_from,omitempty"`
				Lowered   []loweredCap    `json:"lowered_caps,omitempty"`
				Groups    []admin.Group   `json:"groups,omitempty"`
				Withdrawn int             `json:"withdrawn_requests,omitempty"`
				Anew      int             `json:"reconsidered_calls,omitempty"`
			}{
				Agent: signing.After.Agent, Stack: signing.After.Serial, Key: signing.Fingerprint,
				Layers: signing.Changes(), Forebears: signing.Forebears, Groups: signing.Groups, Lowered: loweredCaps(signing),
				Withdrawn: signing.Withdrawn, Anew: signing.Reconsidered,
			})
		}
		printSigning(c.App.Writer, signing)
		writeGroupNotes(c.App.Writer, signing.Groups)
		return nil
	})
}

type loweredCap struct {
	Cap  string      `json:"cap"`
	From value.Money `json:"from"`
	To   value.Money `json:"to"`
}

func loweredCaps(signing admin.Signing) (caps []loweredCap) {
	for _, lowered := range signing.Lowered {
		caps = append(caps, loweredCap{Cap: lowered.Cap, From: lowered.Value, To: lowered.Limit})
	}
	return caps
}

func printSigning(w io.Writer, signing admin.Signing) {
	stack := signing.After
	if stack == signing.Before {
		fmt.Fprintf(w, "%s is signed already, as stack %d, and nothing has changed\n", stack.Agent, stack.Serial)
		return
	}
	fmt.Fprintf(w, "signed %s as stack %d, with the key %s\n", stack.Agent, stack.Serial, signing.Fingerprint)
	if len(signing.Forebears) > 0 {
		fmt.Fprintf(w, "  it inherits the references, the records that acted and the lowered caps of %s\n",
			strings.Join(signing.Forebears, ", "))
	}
	for _, lowered := range loweredCaps(signing) {
		fmt.Fprintf(w, "  this lowers the %s cap from %s to %s for good: no later signing can raise it\n",
			lowered.Cap, lowered.From, lowered.To)
	}
	if signing.Withdrawn > 0 {
		fmt.Fprintf(w, "  this withdraws %s whose approvers have changed\n", diag.Plural(signing.Withdrawn, "open request"))
	}
	if signing.Reconsidered > 0 {
		fmt.Fprintf(w, "  this has %s decided anew: each may then be refused, or need other approvers\n",
			diag.Plural(signing.Reconsidered, "waiting call"))
	}
	for _, layer := range signing.Changes() {
		fmt.Fprintf(w, "  %-9s  %s %s\n", layer.Change, layer.Kind, source.Printable(layer.Name))
		if layer.Change != "changed" {
			continue
		}
		before, _ := source.New("", layer.Before) // both were read as sources before
		after, _ := source.New("", layer.After)
		_, hunks, _ := strings.Cut(string(diff.Diff("", []byte(before.Text), "", []byte(after.Text))), "\n@@")
		for line := range strings.Lines(hunks) {
			if line[0] == '+' || line[0] == '-' {
				fmt.Fprintf(w, "    %s\n", source.Printable(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "  ")))
			}
		}
	}
}
