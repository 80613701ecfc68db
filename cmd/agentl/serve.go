package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/console"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:      "serve",
		Usage:     "run agents as a service that takes webhooks, polls inputs and goes on with parked runs",
		ArgsUsage: "FILE…",
		Category:  groupRunning,
		Flags: slices.Concat([]cli.Flag{
			&cli.StringFlag{Name: "listen", Usage: "serve hooks, the console and metrics on `ADDRESS`, such as 127.0.0.1:8470"},
			&cli.IntFlag{Name: "jobs", Value: host.DefaultJobs, Usage: "run `N` new records of each agent at once"},
			&cli.DurationFlag{Name: "every", DefaultText: "1m", Usage: "read a file or a service's list again `DURATION` after each batch"},
			&cli.StringFlag{Name: "id", Usage: "keep the agent's records under `ID` (default: its AGENT name)"},
			&cli.StringFlag{Name: "metrics", Usage: "serve /metrics on an `ADDRESS` of its own, which --public-url makes the only way"},
		}, publicFlags(), []cli.Flag{oracleFlag(), takeOverFlag(), stateFlag()}),
		Action: serve,
	})
}

func serve(c *cli.Context) error {
	files, err := operands(c, 1, math.MaxInt)
	if err != nil {
		return err
	}
	if err := checkRunFlags(c); err != nil {
		return err
	}
	switch {
	case !c.IsSet("listen"):
		return errors.New("say where to listen, as with --listen 127.0.0.1:8470")
	case c.IsSet("id") && len(files) > 1:
		return errors.New("--id names one agent, so it cannot go with several files")
	}
	listener, err := endpointAt(c, c.String("listen")).Listen()
	if err != nil {
		return err
	}
	defer listener.Close()
	var metrics net.Listener
	if c.String("metrics") != "" {
		metrics, err = listenForMetrics(c)
		if err != nil {
			return err
		}
		defer metrics.Close()
	}
	return withState(c, func(state *admin.State) error { return serveOn(c, files, state.Store(), listener, metrics) })
}

func serveOn(c *cli.Context, files []string, store *host.Store, listener *console.Listener, metrics net.Listener) error {
	pages, err := console.New(listener, consoleConfig(store, existingKey(c)))
	if err != nil {
		return err
	}
	// The link can approve and kill, so it goes to a private file, and the log only says where that is.
	linkFile := filepath.Join(store.Dir(), fmt.Sprintf("console-%d.link", listener.Port()))
	if err := os.WriteFile(linkFile, []byte(pages.URL()+"\n"), 0o600); err != nil {
		return err
	}
	defer os.Remove(linkFile)

	ctx, release := untilInterrupted(c.Context)
	defer release()
	log := slog.New(slog.NewJSONHandler(c.App.ErrWriter, nil))
	spans, stopTracing := host.StartTracing(version, func(text string) { log.Warn(text) })
	defer stopTracing()
	server, err := host.OpenServer(ctx, host.ServerConfig{
		Files: files, Jobs: c.Int("jobs"), Every: c.Duration("every"), Console: pages.Handler(), Log: log,
		Public: listener.IsPublic(), Metrics: metrics,
		Agent: host.Config{
			Store: store, ID: c.String("id"), Oracle: c.String("oracle"), TakeOver: c.Bool("take-over"), TracerProvider: spans,
		},
	})
	if err != nil {
		return runError(startError(c, err), false)
	}
	log.Info("serving", "address", listener.Addr().String(), "store", store.String(), "console_link_in", linkFile)
	if metrics != nil {
		log.Info("serving metrics", "metrics_address", metrics.Addr().String())
	}
	err = server.Serve(ctx, listener)
	log.Info("stopped")
	return err
}

// existingKey never makes a key: a machine that only serves should have none.
func existingKey(c *cli.Context) func() (*host.OwnerKey, error) {
	if admin.HasKey() {
		return consoleKey(c)
	}
	return func() (*host.OwnerKey, error) {
		return nil, errors.New("this machine has no owner's key; use the command line on one that has")
	}
}
