package main

import (
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "audit",
		Usage:    "verify, export and recover an agent's audit chain",
		Category: groupEvidence,
		Subcommands: []*cli.Command{{
			Name:      "verify",
			Usage:     "check a chain, in the store or in an export, and name the first bad record",
			ArgsUsage: "AGENT|EXPORT",
			Flags: []cli.Flag{
				&cli.StringFlag{
					Name:  "checkpoint",
					Usage: "demand that the chain holds the checkpoint in `FILE`, and that an export has its key",
				},
				&cli.StringFlag{Name: "key", Usage: "demand that the chain is signed with this public `KEY`"},
				stateFlag(), formatFlag(),
			},
			Action: auditVerify,
		}, {
			Name:      "export",
			Usage:     "write the chain as JSON Lines, with a signed checkpoint last",
			ArgsUsage: "AGENT",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action: onChain(func(c *cli.Context, state *admin.State, agent string) error {
				return brokenIsAFinding(state.Export(c.Context, agent, c.App.Writer))
			}),
		}, {
			Name:      "checkpoint",
			Usage:     "print a signed checkpoint of the chain, to keep somewhere else",
			ArgsUsage: "AGENT",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action:    onChain(auditCheckpoint),
		}, {
			Name:      "recover",
			Usage:     "record, as the owner, that the store has lost records, so that it can be used again",
			ArgsUsage: "AGENT",
			Flags: []cli.Flag{
				&cli.BoolFlag{Name: "new-key", Usage: "give the store a new checkpoint key, if the old one is not on this machine"},
				&cli.StringFlag{Name: "lost-calls", Usage: "say for the tallies that the calls left in doubt were all `done|not-done`"},
				stateFlag(), formatFlag(),
			},
			Action: onChain(auditRecover),
		}},
	})
}

// onChain makes the action of a command whose one operand is an agent with a chain.
func onChain(fn func(c *cli.Context, state *admin.State, agent string) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		args, err := operands(c, 1, 1)
		if err != nil {
			return err
		}
		return withState(c, func(state *admin.State) error {
			agent, err := state.FindChain(c.Context, args[0])
			if err != nil {
				return err
			}
			return fn(c, state, agent)
		})
	}
}

func auditVerify(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	pins, err := readPins(c)
	if err != nil {
		return err
	}
	if !isExport(args[0]) {
		return onChain(func(c *cli.Context, state *admin.State, agent string) error {
			verdict, err := state.Verify(c.Context, agent, pins)
			if err != nil {
				return err
			}
			return printVerdict(c, agent, verdict, "")
		})(c)
	}
	var export io.ReadCloser = os.Stdin
	if args[0] != "-" {
		if export, err = os.Open(args[0]); err != nil {
			return err
		}
		defer export.Close()
	}
	verdict, err := admin.VerifyExport(export, pins)
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	if pins == (admin.Pins{}) {
		return printVerdict(c, args[0], verdict, "the key came with the export; to know whose it is, pin it with --key or --checkpoint")
	}
	return printVerdict(c, args[0], verdict, "")
}

func isExport(operand string) bool {
	info, err := os.Stat(operand)
	extension := strings.ToLower(filepath.Ext(operand))
	return operand == "-" || extension == ".jsonl" || err == nil && !info.IsDir() && extension != ".agent"
}

func readPins(c *cli.Context) (admin.Pins, error) {
	pins := admin.Pins{Key: c.String("key")}
	if c.IsSet("key") {
		if err := admin.CheckPublicKey(pins.Key); err != nil {
			return admin.Pins{}, fmt.Errorf("--key: %w", err)
		}
	}
	if !c.IsSet("checkpoint") {
		return pins, nil
	}
	file, err := os.Open(c.String("checkpoint"))
	if err != nil {
		return admin.Pins{}, err
	}
	defer file.Close()
	if pins.Checkpoint, err = admin.ReadCheckpoint(file); err != nil {
		return admin.Pins{}, fmt.Errorf("%s: %w", file.Name(), err)
	}
	return pins, nil
}

func printVerdict(c *cli.Context, name string, v admin.Verification, caveat string) (err error) {
	name = source.Printable(name)
	switch {
	case wantsJSON(c):
		err = printJSON(c, struct {
			OK bool `json:"ok"`
			admin.Verification
		}{OK: v.Fault == nil, Verification: v})
	case v.Fault == nil:
		fmt.Fprintf(c.App.Writer, "%s: the chain is intact, with %s\n  head  %s\n  key   %s\n",
			name, diag.Plural(int(v.Records), "record"), v.Head, source.Printable(v.Key))
		if v.Votes > 0 {
			fmt.Fprintf(c.App.Writer, "the approvers' signatures hold: %s, and %s with a full quorum\n",
				diag.Plural(int(v.Votes), "vote"), diag.Plural(int(v.Actions), "action"))
		}
		if v.Erased > 0 {
			fmt.Fprintf(c.App.Writer, "the owner has erased the text of %s\n", diag.Plural(int(v.Erased), "record"))
		}
		if v.Censored > 0 {
			records := diag.Plural(int(v.Censored), "record")
			fmt.Fprintf(c.App.Writer, "the export withholds the text of %s, which repeats a secret\n", records)
		}
		if caveat != "" {
			fmt.Fprintln(c.App.Writer, "note:", caveat)
		}
	case v.Fault.Line > 0:
		name = fmt.Sprintf("%s:%d", name, v.Fault.Line)
		fallthrough
	default:
		fmt.Fprintf(c.App.Writer, "%s: the chain is broken: %s\n", name, source.Printable(v.Fault.Problem))
	}
	if err == nil && v.Fault != nil {
		return statusFindings
	}
	return err
}

func auditCheckpoint(c *cli.Context, state *admin.State, agent string) error {
	return brokenIsAFinding(state.WriteCheckpoint(c.Context, agent, c.App.Writer))
}

func auditRecover(c *cli.Context, state *admin.State, agent string) error {
	if c.IsSet("lost-calls") {
		return settleLostCalls(c, state, agent)
	}
	done, err := state.Recover(c.Context, agent, c.Bool("new-key"))
	switch {
	case err != nil:
		return err
	case wantsJSON(c):
		return printJSON(c, done)
	case !done.Needed():
		fmt.Fprintf(c.App.Writer, "%s: there is nothing to recover; the store holds all that its checkpoint vouches for\n", agent)
		printErasedAgain(c, done)
		return printLostCalls(c, state, agent)
	}
	fmt.Fprintf(c.App.Writer, "%s is recovered, and is %s\n", agent, done.State)
	if done.Paused {
		fmt.Fprintf(c.App.Writer, "  it is paused until `agentl resume %s`\n", agent)
	}
	if done.FlagRemade {
		fmt.Fprintln(c.App.Writer, "  its kill flag was missing, and was made again")
	}
	if gap := done.Gap; gap != nil {
		fmt.Fprintf(c.App.Writer, "  recorded: %s\n", source.Printable(gap.Problem))
		fmt.Fprintf(c.App.Writer, "  kept: balance %s, spent %s, %s\n",
			gap.Kept.Balance, gap.Kept.SpentTotal, diag.Plural(int(gap.Kept.Violations), "violation"))
		fmt.Fprintln(c.App.Writer, "  references paid in lost records stay paid")
	}
	if done.Held > 0 {
		fmt.Fprintf(c.App.Writer, "  %s acted in lost records; `agentl run` holds each such record until you run it or skip it\n",
			diag.Plural(done.Held, "run"))
	}
	if len(done.Dismissed) > 0 {
		fmt.Fprintln(c.App.Writer, "  lost records may have removed an approver, so all are removed; add again those who belong:")
	}
	for _, member := range done.Dismissed {
		fmt.Fprintf(c.App.Writer, "    %s  %s  %s\n", member.Group, member.Name, member.Fingerprint)
	}
	for _, child := range slices.Sorted(maps.Keys(done.Endowed)) {
		fmt.Fprintf(c.App.Writer, "  lost records paid %s to `%s`, which is not paid again; recover it too, and check its balance\n",
			done.Endowed[child], source.Printable(child))
	}
	printErasedAgain(c, done)
	return printLostCalls(c, state, agent)
}
