package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/lang/source"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "guard",
		Usage:     "serve a GUARD over MCP, so that another agent's tool calls pass its gate",
		ArgsUsage: "FILE",
		Category:  groupRunning,
		Flags: []cli.Flag{
			&cli.StringFlag{
				Name: "listen",
				Usage: "serve HTTP at `ADDRESS`, a port or HOST:PORT, to clients with the token in $" + host.GuardTokenVariable +
					" (default: standard input and output)",
			},
			&cli.StringFlag{Name: "metrics", Usage: "serve /healthz and /metrics at `ADDRESS`, a port or HOST:PORT"},
			oracleFlag(),
			&cli.StringFlag{Name: "id", Usage: "keep the guard's records under `ID` (default: its GUARD name)"},
			takeOverFlag(), stateFlag(),
		},
		Action: serveGuard,
	})
}

// serveGuard prints only on standard error, since standard output may be a client's.
func serveGuard(c *cli.Context) error {
	args, err := operands(c, 1, 1)
	if err != nil {
		return err
	}
	token, err := host.TakeGuardToken()
	if err != nil && c.IsSet("listen") {
		return err
	}
	ctx, release := untilInterrupted(c.Context)
	defer release()
	config := host.Config{ID: c.String("id"), Oracle: c.String("oracle"), Warn: stateConfig(c).Warn}
	config.TakeOver = c.Bool("take-over")
	spans, stopTracing := host.StartTracing(version, config.Warn)
	defer stopTracing()
	config.TracerProvider = spans
	return withState(c, func(state *admin.State) error {
		config.Store = state.Store()
		agent, err := host.Open(ctx, args[0], config)
		if err != nil {
			return startError(c, err)
		}
		for _, caveat := range agent.Caveats() {
			fmt.Fprintln(c.App.ErrWriter, "note:", source.Printable(caveat))
		}
		guard, err := host.OpenGuard(ctx, agent, version)
		if err != nil {
			return errors.Join(err, agent.Close())
		}
		err = serveClients(ctx, c, guard, token)
		closeErr := guard.Close()
		if err == nil {
			err = closeErr // which would otherwise repeat a kill
		}
		return errors.Join(err, agent.Close())
	})
}

func serveClients(ctx context.Context, c *cli.Context, guard *host.Guard, token host.GuardToken) error {
	if c.IsSet("metrics") {
		listener, err := listenForMetrics(c)
		if err != nil {
			return err
		}
		monitor := startMonitor(listener, guard.Monitor(listener.Addr()))
		defer monitor.Close()
		fmt.Fprintf(c.App.ErrWriter, "metrics at http://%s/metrics\n", listener.Addr())
	}
	if !c.IsSet("listen") {
		// A client that has gone is no lost report, so this is not the writer that remembers a failure.
		return runError(guard.ServePipes(ctx, os.Stdin, os.Stdout), true)
	}
	listening := false
	err := guard.ServeAt(ctx, c.String("listen"), token, func(url string, exposed bool) {
		listening = true
		if exposed {
			fmt.Fprintln(c.App.ErrWriter, "warning: this is plain HTTP, so put TLS in front of it before the token crosses a network")
		}
		fmt.Fprintln(c.App.ErrWriter, "listening at", url)
	})
	return runError(err, listening)
}
