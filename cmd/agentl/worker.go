package main

import (
	"fmt"
	"log/slog"
	"net"

	"github.com/urfave/cli/v2"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/host/admin"
	"github.com/agentl-dev/agentl/host/fleet"
)

func init() {
	commands = append(commands, &cli.Command{
		Name:     "worker",
		Usage:    "run the records that are submitted to a PostgreSQL store, for any agent",
		Category: groupRunning,
		Flags: []cli.Flag{
			&cli.IntFlag{Name: "jobs", Value: host.DefaultJobs, Usage: "run `N` records at once"},
			&cli.StringFlag{Name: "listen", Usage: "serve /healthz and the queue's /metrics on `ADDRESS`, such as 127.0.0.1:9464"},
			&cli.StringFlag{Name: "metrics", Usage: "serve those with each agent's money and rules at `ADDRESS`, a port or HOST:PORT"},
			&cli.StringFlag{
				Name:  "dir",
				Usage: "start each agent's relative paths in `DIR`/AGENT (default: the folder that it was submitted from)",
			},
			stateFlag(),
		},
		Action: work,
	})
}

func work(c *cli.Context) error {
	if _, err := operands(c, 0, 0); err != nil {
		return err
	}
	if err := checkRunFlags(c); err != nil {
		return err
	}
	ctx, release := untilInterrupted(c.Context)
	defer release()
	log := slog.New(slog.NewJSONHandler(c.App.ErrWriter, nil))
	spans, stopTracing := host.StartTracing(version, func(text string) { log.Warn(text) })
	defer stopTracing()
	return withState(c, func(state *admin.State) error {
		open := host.TracedOpener(state.Store(), c.String("dir"), func(agent, text string) { log.Warn(text, "agent", agent) }, spans)
		worker, err := fleet.NewWorker(ctx, state.Store(), open, log)
		if err != nil {
			return err
		}
		if c.IsSet("listen") {
			listener, err := net.Listen("tcp", c.String("listen"))
			if err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			monitor := startMonitor(listener, worker.Monitor())
			defer monitor.Close()
			log.Info("monitor listening", "address", listener.Addr().String())
		}
		if c.IsSet("metrics") {
			listener, err := listenForMetrics(c)
			if err != nil {
				return err
			}
			monitor := startMonitor(listener, worker.MonitorWithAgents(listener.Addr()))
			defer monitor.Close()
			log.Info("serving metrics", "metrics_address", listener.Addr().String())
		}
		return worker.Run(ctx, c.Int("jobs"))
	})
}
