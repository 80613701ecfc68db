// Command embed runs an agent inside a Go program, under the same gate, audit chain and kill switch as `agentl run`.
//
//	go run ./examples/embed examples/embed/thermostat.agent
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/agentl-dev/agentl/host"
	"github.com/agentl-dev/agentl/lang/value"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: embed FILE.agent")
	}
	if err := run(context.Background(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, path string) error {
	celsius := 12.0
	agent, err := host.Open(ctx, path, host.Config{
		Sensors: map[string]host.Sensor{"room.celsius": func(context.Context, func(string) value.Value) (value.Value, error) {
			return value.Real(celsius), nil
		}},
		Tools: map[string]host.Tool{"heat": func(_ context.Context, order host.Order) (value.Value, error) {
			celsius += order.Args.Field("degrees").Float()
			return value.Value{}, nil
		}},
	})
	if err != nil {
		return err
	}
	defer agent.Close()
	_, err = agent.Run(ctx, host.Batch{OnResult: func(result *host.Result) error {
		for _, call := range result.Calls {
			fmt.Println(call.Outcome, call.Tool, call.Args)
		}
		return nil
	}})
	fmt.Printf("the room is at %g °C\n", celsius)
	return err
}
