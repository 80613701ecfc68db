package main

import (
	"context"
	"log"
	"os"
)

func Example() {
	state, err := os.MkdirTemp("", "embed")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)
	os.Setenv("AGENTL_STATE", state)
	if err := run(context.Background(), "thermostat.agent"); err != nil {
		log.Print(err)
	}
	// Output:
	// done heat {degrees: 5}
	// refused heat {degrees: 5}
	// done heat {degrees: 2}
	// the room is at 19 °C
}
