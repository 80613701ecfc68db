package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/audit"
	"github.com/agentl-dev/agentl/host/owner"
	"github.com/agentl-dev/agentl/host/registry"
	"github.com/agentl-dev/agentl/host/store"
	"github.com/agentl-dev/agentl/host/treasury"
	"github.com/agentl-dev/agentl/host/wallet"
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
				&cli.StringFlag{Name: "checkpoint", Usage: "demand that the chain holds the checkpoint in `FILE`, and that an export has its key"},
				&cli.StringFlag{Name: "key", Usage: "demand that the chain is signed with this public `KEY`"},
				stateFlag(), formatFlag(),
			},
			Action: auditVerify,
		}, {
			Name:      "export",
			Usage:     "write the chain as JSON Lines, with a signed checkpoint last",
			ArgsUsage: "AGENT",
			Flags:     []cli.Flag{stateFlag(), formatFlag()},
			Action: onChain(func(c *cli.Context, s *store.Store, agent string) error {
				return brokenIsAFinding(audit.Export(c.Context, s, agent, c.App.Writer))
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
				stateFlag(), formatFlag(),
			},
			Action: onChain(auditRecover),
		}},
	})
}

// onChain also finds an agent that only its checkpoint remembers, since the database is older than it.
func onChain(fn func(c *cli.Context, s *store.Store, agent string) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		args, err := operands(c, 1, 1)
		if err != nil {
			return err
		}
		return withStore(c, func(s *store.Store) error {
			agent, err := resolveAgent(c, s, args[0])
			if id := declaredID(args[0]); errors.Is(err, registry.ErrUnknown) && registry.CheckID(id) == nil {
				if _, kept, _ := audit.Kept(s, id); kept.Records > 0 {
					agent.ID, err = kept.Agent, nil
				}
			}
			if err != nil {
				return err
			}
			return fn(c, s, agent.ID)
		})
	}
}

func brokenIsAFinding(err error) error {
	_, broken := errors.AsType[*audit.Fault](err)
	if _, behind := errors.AsType[*audit.BehindError](err); broken || behind {
		return exitWith(statusFindings, err)
	}
	return err
}

func auditVerify(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	key, pinned, err := readPins(c)
	if err != nil {
		return err
	}
	if !isExport(args[0]) {
		return onChain(func(c *cli.Context, s *store.Store, agent string) error {
			verdict, err := audit.Verify(c.Context, s, agent, c.String("key"), pinned...)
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
	verdict, err := audit.VerifyExport(export, key, pinned...)
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	if key == "" {
		return printVerdict(c, args[0], verdict, "the key came with the export; to know whose it is, pin it with --key or --checkpoint")
	}
	return printVerdict(c, args[0], verdict, "")
}

func isExport(operand string) bool {
	info, err := os.Stat(operand)
	extension := strings.ToLower(filepath.Ext(operand))
	return operand == "-" || extension == ".jsonl" || err == nil && !info.IsDir() && extension != ".agent"
}

func readPins(c *cli.Context) (key string, pinned []audit.Checkpoint, err error) {
	if key = c.String("key"); c.IsSet("key") {
		if err := audit.CheckPublicKey(key); err != nil {
			return "", nil, fmt.Errorf("--key: %w", err)
		}
	}
	if !c.IsSet("checkpoint") {
		return key, nil, nil
	}
	file, err := os.Open(c.String("checkpoint"))
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	signed, checkpoint, err := audit.ReadSigned(file)
	if err != nil {
		return "", nil, fmt.Errorf("%s: %w", file.Name(), err)
	}
	if key == "" {
		key = signed.Key
	}
	return key, []audit.Checkpoint{checkpoint}, nil
}

func printVerdict(c *cli.Context, name string, v audit.Verdict, caveat string) (err error) {
	name = source.Printable(name)
	switch {
	case wantsJSON(c):
		err = printJSON(c, struct {
			OK bool `json:"ok"`
			audit.Verdict
		}{v.Fault == nil, v})
	case v.Fault == nil:
		fmt.Fprintf(c.App.Writer, "%s: the chain is intact, with %s\n  head  %s\n  key   %s\n", name, diag.Plural(int(v.Records), "record"), v.Head, source.Printable(v.Key))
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

func auditCheckpoint(c *cli.Context, s *store.Store, agent string) error {
	signed, err := audit.Sign(c.Context, s, agent)
	if err == nil {
		_, err = c.App.Writer.Write(signed.Line())
	}
	return brokenIsAFinding(err)
}

func auditRecover(c *cli.Context, s *store.Store, agent string) error {
	key, err := owner.Load()
	if err != nil {
		return err
	}
	done, err := registry.Recover(c.Context, s, agent, c.Bool("new-key"), func(tx *store.Tx, r registry.Recovery) error {
		if err := owner.Record(tx, key, "recover", r); err != nil || r.Gap == nil {
			return err
		}
		kept := r.Gap.Kept.Totals
		return errors.Join(treasury.Restore(tx, kept), wallet.Restore(tx, kept.SpentToday, kept.SpentTotal))
	})
	switch {
	case err != nil:
		return err
	case wantsJSON(c):
		return printJSON(c, done)
	case !done.Needed():
		fmt.Fprintf(c.App.Writer, "%s: there is nothing to recover; the store holds all that its checkpoint vouches for\n", agent)
		return nil
	}
	fmt.Fprintf(c.App.Writer, "%s is recovered, and is %s\n", agent, done.State)
	if done.FlagRemade {
		fmt.Fprintln(c.App.Writer, "  its kill flag was missing, and was made again")
	}
	if gap := done.Gap; gap != nil {
		fmt.Fprintf(c.App.Writer, "  recorded: %s\n  kept: balance %s, spent %s, %s\n  references paid in lost records stay paid; anything else done in them is unknown, and may be done again\n",
			source.Printable(gap.Problem), gap.Kept.Balance, gap.Kept.SpentTotal, diag.Plural(int(gap.Kept.Violations), "violation"))
	}
	return nil
}
