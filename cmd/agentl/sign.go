package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/hostfile"
	"github.com/agentl-dev/agentl/host/layers"
	"github.com/agentl-dev/agentl/host/project"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "sign",
		Usage:     "sign a program with its constitution and host file, once it passes check, test and verify",
		ArgsUsage: "FILE",
		Category:  groupOwner,
		Flags:     []cli.Flag{&cli.StringFlag{Name: "id", Usage: "sign for the agent `ID` (default: the AGENT's name)"}, stateFlag(), formatFlag()},
		Action:    sign,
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
	key, err := ownerKey(c)
	if err != nil {
		return err
	}
	return withStore(c, func(s *store.Store) error {
		signing, err := layers.Sign(c.Context, s, key, c.String("id"), args[0], p, hostfile.Provided{})
		if err != nil {
			return asFinding(err)
		}
		if stack := signing.After; wantsJSON(c) {
			return printJSON(c, struct {
				Agent  string          `json:"agent"`
				Stack  int             `json:"stack"`
				Key    string          `json:"key"`
				Layers []layers.Change `json:"layers"`
			}{stack.Agent, stack.Serial, key.Public().Fingerprint(), signing.Changes()})
		}
		printSigning(c.App.Writer, signing, key.Public().Fingerprint())
		return nil
	})
}

func printSigning(w io.Writer, signing layers.Signing, fingerprint string) {
	stack := signing.After
	if stack == signing.Before {
		fmt.Fprintf(w, "%s is signed already, as stack %d, and nothing has changed\n", stack.Agent, stack.Serial)
		return
	}
	fmt.Fprintf(w, "signed %s as stack %d, with the key %s\n", stack.Agent, stack.Serial, fingerprint)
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
