package main

import (
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/source"
)

// stateFlag does not name its variable to the library, which would show a URL's password in the help.
func stateFlag() cli.Flag {
	return &cli.StringFlag{
		Name:  "state",
		Usage: "keep state in `PLACE`, a folder or a postgres:// URL (default: $AGENTL_STATE, or the user's state folder)",
	}
}

// stateConfig names the state that --state names, and sends the warnings of its verbs to standard error.
func stateConfig(c *cli.Context) admin.Config {
	return admin.Config{
		State:   c.String("state"),
		KeyMade: keyMade(c),
		Warn:    func(text string) { fmt.Fprintln(c.App.ErrWriter, "warning:", source.Printable(text)) },
	}
}

// keyMade returns a function that tells the user of a new owner's key.
func keyMade(c *cli.Context) func(string) {
	return func(notice string) { fmt.Fprintln(c.App.ErrWriter, notice) }
}

// withState runs fn on the state that --state names.
func withState(c *cli.Context, fn func(*admin.State) error) error {
	state, err := admin.Open(c.Context, stateConfig(c))
	if err != nil {
		return err
	}
	err = fn(state)
	if closeErr := state.Close(); closeErr != nil {
		if err == nil {
			return closeErr
		}
		printError(closeErr)
	}
	return stoppedIsKilled(err)
}

// stoppedIsKilled gives its exit status to an error that says an agent is killed or dead, unless it has one already.
func stoppedIsKilled(err error) error {
	_, hasStatus := errors.AsType[status](err)
	if admin.IsStopped(err) && !hasStatus {
		return exitWith(statusKilled, err)
	}
	return err
}

// refusedIsAFinding gives the status of a finding to a program or an act that was examined and refused.
func refusedIsAFinding(err error) error {
	if admin.IsRefused(err) {
		return exitWith(statusFindings, err)
	}
	return err
}

// brokenIsAFinding gives the status of a finding to a broken audit chain.
func brokenIsAFinding(err error) error {
	if admin.IsBroken(err) {
		return exitWith(statusFindings, err)
	}
	return err
}
