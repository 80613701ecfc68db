package main

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/diag"
	"github.com/agentl-dev/agentl/lang/source"
	"github.com/agentl-dev/agentl/lang/value"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "erase",
		Usage:     "remove the outside text of finished runs from the store, for good",
		ArgsUsage: "AGENT",
		Category:  groupOwner,
		Flags: []cli.Flag{
			&cli.GenericFlag{Name: "key", Value: new(repeated), Usage: "erase every run of the record with this `KEY`; may be repeated"},
			&cli.GenericFlag{Name: "run", Value: new(repeated), Usage: "erase the run with this `ID`; may be repeated"},
			&cli.StringFlag{Name: "before", Usage: "erase the runs that began before `DATE`: 2027-01-31 in UTC, or 2027-01-31T09:00+01:00"},
			&cli.BoolFlag{Name: "yes", Usage: "do not ask before removing memory that a rule reads"},
			stateFlag(), formatFlag(),
		},
		Action: erase,
	})
}

func erase(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	erasure := admin.Erasure{Keys: *c.Generic("key").(*repeated), Runs: *c.Generic("run").(*repeated), GuardedMemory: c.Bool("yes")}
	if c.IsSet("before") {
		if len(erasure.Keys)+len(erasure.Runs) > 0 { // a reader could take that for either "and" or "or"
			return errors.New("--before cannot be given with --key or --run")
		}
		if erasure.Before, err = parseDate(c.String("before")); err != nil {
			return err
		}
	}
	return withState(c, func(state *admin.State) error {
		done, err := state.Erase(c.Context, args[0], erasure)
		if guarded, asks := errors.AsType[*admin.GuardedMemoryError](err); asks {
			if !confirmsErasure(c, guarded) {
				return fmt.Errorf("%w, so nothing was erased; --yes removes them", guarded)
			}
			erasure.GuardedMemory = true
			done, err = state.Erase(c.Context, args[0], erasure)
		}
		if err != nil && len(done.Runs) == 0 {
			return err
		}
		return errors.Join(printErased(c, done), err)
	})
}

// parseDate reads the spellings of ISO 8601 that people and programs write, among them that of `agentl ledger`.
// Without an offset the time is in UTC. An order such as 01/02/2027 is refused, since a wrong guess could not be undone.
func parseDate(text string) (time.Time, error) {
	spelling := strings.ToUpper(strings.TrimSpace(text))
	spelling = strings.TrimSuffix(spelling, " UTC")
	spelling = strings.Replace(spelling, " ", "T", 1)
	spelling = strings.NewReplacer(" ", "", "/", "-").Replace(spelling)
	for _, clock := range []string{"", "T15:04", "T15:04:05"} {
		for _, offset := range []string{"", "Z07:00", "Z0700", "Z07"} {
			date, err := time.Parse("2006-1-2"+clock+offset, spelling)
			year := date.UTC().Year()
			if err == nil && year >= 1970 && year <= 9999 && (clock != "" || offset == "") {
				return date, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("--before: %q is no date such as 2027-01-31, and no time such as 2027-01-31T09:00:00+01:00", text)
}

func confirmsErasure(c *cli.Context, guarded *admin.GuardedMemoryError) bool {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return false
	}
	fmt.Fprintln(os.Stderr, source.Printable(guarded.Error()))
	line, err := new(keyboard).line(c.Context, "Erase all the same? [y]es, [n]o: ")
	return err == nil && value.String(strings.ToLower(line)).Approves()
}

func printErased(c *cli.Context, done admin.Erased) error {
	if wantsJSON(c) {
		return printJSON(c, done)
	}
	if len(done.Runs) == 0 && done.Tasks+done.Deliveries == 0 {
		_, err := fmt.Fprintf(c.App.Writer, "%s: there is nothing left to erase\n", done.Agent)
		return err
	}
	places := []string{diag.Plural(int(done.Records), "record") + " of the chain"}
	if done.Memory > 0 {
		places = append(places, diag.Plural(done.Memory, "record")+" in memory")
	}
	if done.Tasks > 0 {
		places = append(places, diag.Plural(int(done.Tasks), "record")+" in the fleet's queue")
	}
	if done.Deliveries > 0 {
		places = append(places, diag.Plural(int(done.Deliveries), "queued webhook"))
	}
	_, err := fmt.Fprintf(c.App.Writer, "%s: erased the text of %s: %s\n",
		done.Agent, diag.Plural(len(done.Runs), "run"), strings.Join(places, ", "))
	return err
}

// printErasedAgain ends the report of a recovery, with the text that is no longer shown.
func printErasedAgain(c *cli.Context, done admin.Recovery) {
	for _, run := range done.Withheld {
		fmt.Fprintf(c.App.Writer, "  run %s learned a secret in lost records, so all of its outside text is withheld\n", run)
	}
	if done.ErasedAgain > 0 {
		fmt.Fprintf(c.App.Writer, "  erased again: %s whose text the backup had brought back\n", diag.Plural(done.ErasedAgain, "run"))
	}
	for _, run := range done.StillToErase {
		fmt.Fprintf(c.App.Writer, "  the backup has brought back the erased text of run %s; "+
			"once that run and any that rest on it have ended, give `agentl erase %s --run %[1]s`\n", run, done.Agent)
	}
}
