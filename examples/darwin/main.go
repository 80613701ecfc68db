// Command darwin lives a population of traders through some weeks, on the real gate and ledger.
// The clock, the market and the owner, who approves every birth, are simulated. No model is asked.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
)

type settings struct {
	founders, days int
	seed           uint64
	state          string
}

func main() {
	var s settings
	flag.IntVar(&s.founders, "founders", 6, "how many agents to begin with")
	flag.IntVar(&s.days, "days", 42, "how many days to live through")
	flag.Uint64Var(&s.seed, "seed", 1, "the market's seed")
	flag.StringVar(&s.state, "state", "", "keep the store in this new folder, to look at with agentl")
	flag.Parse()
	if err := run(context.Background(), s, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "darwin:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, out io.Writer) (err error) {
	if s.state == "" {
		if s.state, err = os.MkdirTemp("", "darwin-"); err != nil {
			return err
		}
		defer os.RemoveAll(s.state)
	} else if err := os.Mkdir(s.state, 0o700); err != nil {
		return err
	}
	c, err := found(ctx, s)
	if err != nil {
		return err
	}
	defer c.state.Close()
	for range s.days {
		if err := c.liveOneDay(ctx); err != nil {
			return err
		}
	}
	return c.draw(ctx, out)
}
