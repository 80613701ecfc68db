package main

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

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
				&cli.BoolFlag{Name: "passkey", Usage: "print a one-time link, at which the person enrols a passkey"},
				&cli.StringFlag{Name: "console", Usage: "the person opens the console at `URL`", DefaultText: "[approvals] console"},
				stateFlag(), formatFlag(),
			},
			Action: addApprover,
		}, {
			Name:      "confirm",
			Usage:     "sign in the passkey that a person has enrolled, by the fingerprint that they read to you",
			ArgsUsage: "AGENT GROUP NAME FINGERPRINT",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action:    confirmApprover,
		}, {
			Name:      "remove",
			Usage:     "sign a person out of a group, after which their votes no longer count",
			ArgsUsage: "AGENT GROUP NAME",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action:    removeApprover,
		}, {
			Name:      "list",
			Usage:     "list the members of each group, and who is invited",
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
	switch {
	case c.Bool("passkey") && c.IsSet("key"):
		return errors.New("a person has one key, so give --key or --passkey, and not both")
	case c.Bool("passkey"):
		return withState(c, func(state *admin.State) error { return inviteApprover(c, state, args[0], args[1], args[2]) })
	case c.IsSet("console"):
		return errors.New("--console says where a passkey is used, so it goes with --passkey")
	case !c.IsSet("key"):
		return errors.New("give the person's public key with --key FILE.pub, which `ssh-keygen -t ed25519` makes, or use --passkey")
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
		return printAdded(c, state, args[0], member)
	})
}

func printAdded(c *cli.Context, state *admin.State, agent string, member admin.Approver) error {
	if wantsJSON(c) {
		return printJSON(c, map[string]admin.Approver{"added": member})
	}
	fmt.Fprintf(c.App.Writer, "added %s to %s, with the key %s\n", member.Name, member.Group, member.Credential.Fingerprint())
	return printGroupNotes(c, state, agent)
}

func inviteApprover(c *cli.Context, state *admin.State, agent, group, name string) error {
	invited, err := state.InviteApprover(c.Context, agent, group, name, c.String("console"))
	switch {
	case err != nil:
		return err
	case invited.Link == "":
		return printAdded(c, state, agent, invited.Added)
	case wantsJSON(c):
		return printJSON(c, invited)
	}
	fmt.Fprintln(c.App.Writer, invited.Link)
	expires := invited.Invitation.Expires.Format(time.RFC3339)
	fmt.Fprintf(c.App.ErrWriter, "send this link to %s alone: it works once, until %s\n", name, expires)
	fmt.Fprintf(c.App.ErrWriter, "their page then shows a fingerprint, for `agentl approver confirm %s %s %s FINGERPRINT`\n",
		agent, group, name)
	return nil
}

func confirmApprover(c *cli.Context) error {
	args, err := operands(c, 4, 4)
	if err != nil {
		return err
	}
	return withState(c, func(state *admin.State) error {
		member, err := state.ConfirmApprover(c.Context, args[0], args[1], args[2], args[3])
		if err != nil {
			return err
		}
		return printAdded(c, state, args[0], member)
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
		invitations, err := state.Invitations(c.Context, args[0])
		if err != nil {
			return err
		}
		if wantsJSON(c) {
			return printJSON(c, approverList{Approvers: approvers, Invited: invitations})
		}
		if len(approvers)+len(invitations) == 0 {
			fmt.Fprintln(c.App.Writer, "no approver is named")
		}
		table := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
		for _, member := range approvers {
			fmt.Fprintf(table, "%s\t%s\t%s\n", member.Group, member.Name, describeCredential(member))
		}
		for _, invitation := range invitations {
			fmt.Fprintf(table, "%s\t%s\t%s\n", invitation.Group, invitation.Name, describeInvitation(invitation, state.Store().Now()))
		}
		if err := table.Flush(); err != nil {
			return err
		}
		return printGroupNotes(c, state, args[0])
	})
}

type approverList struct {
	Approvers []admin.Approver   `json:"approvers"`
	Invited   []admin.Invitation `json:"invited"`
}

func describeCredential(member admin.Approver) string {
	if origin := member.Credential.Passkey.Origin; origin != "" {
		return member.Credential.Fingerprint() + ", a passkey for " + origin
	}
	return member.Credential.Fingerprint()
}

func describeInvitation(invitation admin.Invitation, now time.Time) string {
	switch {
	case invitation.IsEnrolled():
		return invitation.Enrolled.Fingerprint() + " waits for `agentl approver confirm`, once they have told you the same fingerprint"
	case now.Before(invitation.Expires):
		return "is invited, and can enrol a passkey until " + invitation.Expires.Format(time.RFC3339)
	}
	return "was invited, and the link has expired"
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
