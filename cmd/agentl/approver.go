package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/diag"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "approver",
		Usage:    "name the people who approve for a group",
		Category: groupOwner,
		Subcommands: []*cli.Command{{
			Name:      "add",
			Usage:     "sign a person into a group",
			ArgsUsage: "AGENT GROUP NAME",
			Flags: []cli.Flag{
				&cli.StringFlag{Name: "key", Usage: "the person's public SSH key is in `FILE`"},
				stateFlag(), formatFlag(),
			},
			Action: addApprover,
		}, {
			Name:      "remove",
			Usage:     "sign a person out of a group, after which their votes no longer count",
			ArgsUsage: "AGENT GROUP NAME",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action:    removeApprover,
		}, {
			Name:      "list",
			Usage:     "list the members of each group",
			ArgsUsage: "AGENT",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action:    listApprovers,
		}},
	})
}

func addApprover(c *cli.Context) error {
	args, err := operands(c, 3, 3)
	if err != nil {
		return err
	}
	if !c.IsSet("key") {
		return errors.New("give the person's public key with --key FILE.pub; `ssh-keygen -t ed25519` makes one")
	}
	key, err := admin.ReadPublicKey(c.String("key"))
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		member, err := state.AddApprover(c.Context, args[0], args[1], args[2], key)
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, map[string]admin.Approver{"added": member})
		}
		fmt.Fprintf(c.App.Writer, "added %s to %s, with the key %s\n", member.Name, member.Group, key.Fingerprint())
		return printGroupNotes(c, state, args[0])
	})
}

func removeApprover(c *cli.Context) error {
	args, err := operands(c, 3, 3)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		member, err := state.RemoveApprover(c.Context, args[0], args[1], args[2])
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, map[string]admin.Approver{"removed": member})
		}
		fmt.Fprintf(c.App.Writer, "removed %s from %s\n", member.Name, member.Group)
		return printGroupNotes(c, state, args[0])
	})
}

func listApprovers(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		approvers, err := state.Approvers(c.Context, args[0])
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, map[string][]admin.Approver{"approvers": approvers})
		}
		if len(approvers) == 0 {
			fmt.Fprintln(c.App.Writer, "no approver is named")
		}
		table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
		for _, member := range approvers {
			fmt.Fprintf(table, "%s\t%s\t%s\n", member.Group, member.Name, member.Credential.Key.Fingerprint())
		}
		if err := table.Flush(); err != nil {
			return err
		}
		return printGroupNotes(c, state, args[0])
	})
}

func printGroupNotes(c *cli.Context, state *admin.State, agent string) error {
	groups, err := state.Groups(c.Context, agent)
	writeGroupNotes(c.App.Writer, groups)
	return err
}

// writeGroupNotes points out each group that cannot meet its rules, and each that no rule names, which may be misspelt.
func writeGroupNotes(w io.Writer, groups []admin.Group) {
	const waits = "such a call waits until `agentl approver add` has filled it"
	for _, group := range groups {
		switch {
		case group.Needs == 0:
			fmt.Fprintf(w, "note: no signed rule names the group %s\n", group.Name)
		case group.Members == 0:
			fmt.Fprintf(w, "note: the group %s is empty, and a rule needs %d of it; %s\n", group.Name, group.Needs, waits)
		case group.Members < group.Needs:
			has := diag.Plural(group.Members, "member")
			fmt.Fprintf(w, "note: the group %s has %s, and a rule needs %d; %s\n", group.Name, has, group.Needs, waits)
		}
	}
}
