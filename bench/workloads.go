package main

import (
	"context"
	"fmt"
)

// workloads is all that is measured. A line here puts a workload in the table,
// the benchmarks and the tests.
var workloads = []workload{
	{name: "chain-10", entries: chain{nodes: 10}.entries()},
	{name: "chain-10-parallel", entries: chain{nodes: 10}.entries(), parallel: true},
	{name: "chain-10-events", entries: events{chain{nodes: 10}}.entries()},
	{name: "loop-1000", entries: loop{passes: 1000}.entries()},
	{name: "compile-1000", entries: compile{chain{nodes: 1000}}.entries()},
	{name: "agent-8-turns", entries: newDialogue(8, 16).entries()},
	{name: "agent-100-turns-2KB", entries: newDialogue(100, 2048).entries()},
}

// workload is one piece of work, as each library does it.
type workload struct {
	name string
	// entries has agentmesh first, and then its peers.
	entries []entry
	// parallel has the operation run on every processor at once.
	parallel bool
}

// entry is one library's way to do a workload.
type entry struct {
	library string
	// setup does what a service would do at start-up, and is not timed. Its
	// context ends with the measurement, so context.AfterFunc can clean up.
	setup func(context.Context) (operation, error)
}

// operation does the work once, and fails if the result is wrong.
type operation func(context.Context) error

// expect returns err, or else an error if got is not want.
func expect[T comparable](got, want T, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return err
}
