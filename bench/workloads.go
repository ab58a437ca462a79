package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// fullCrowd is the crowd of the table and the benchmarks. Tests use a small one.
var fullCrowd = crowd{Runs: 2000, Latency: 200 * time.Millisecond}

// workloads is all that is measured. A line here puts a workload in the table,
// the benchmarks and the tests.
func workloads(c crowd) []workload {
	ten, thousand, sse := chain{nodes: 10}, chain{nodes: 1000}, burst{Chunks: 2000}
	short, long := remote{Turns: 8, PageBytes: 16}, remote{Turns: 100, PageBytes: 2048}
	return []workload{
		{name: "chain-10", entries: ten.entries(), targets: better(25, "eino")},
		{name: "chain-10-parallel", entries: ten.entries(), parallel: true, targets: better(25, "eino")},
		{name: "loop-1000", entries: loop{passes: 1000}.entries(), targets: better(30, "eino")},
		{name: "fork-64", entries: fork{branches: 64}.entries(), targets: better(12, "eino")},
		{name: "compile-1000", entries: compile{thousand}.entries(), targets: better(50, "eino")},
		growth("compile-linear", thousand.nodes, "nodes", compileChain),
		{name: "chain-10-events", entries: events{ten}.entries(), targets: better(8, "eino")},
		{name: "chain-10-sqlite", entries: journal{ten}.entries(), targets: within(3, "inserts")},
		{name: "agent-8-turns", entries: short.dialogue().entries(), targets: better(3, "eino", "fantasy")},
		{name: "agent-100-turns-2KB", entries: long.dialogue().entries(), targets: better(4, "eino", "fantasy")},
		{name: "http-8-turns", entries: short.entries(), meter: cpu, targets: append(better(3.5, "fantasy"), better(1, "go-openai")...)},
		{name: "http-100-turns-2KB", entries: long.entries(), meter: cpu, targets: better(8, "fantasy")},
		{name: "sse-burst", entries: sse.entries(), meter: cpu, units: sse.Chunks, unit: "chunk", targets: better(15, "fantasy")},
		c.workload("concurrent-runs", better(2, "fantasy")),
		{name: "h2-8-turns", entries: remote{Turns: short.Turns, PageBytes: short.PageBytes, HTTP2: true}.entries(), meter: cpu},
		crowd{Runs: c.Runs, Latency: c.Latency, HTTP2: true}.workload("h2-concurrent-runs", nil),
	}
}

// workload is one piece of work, as each library does it.
type workload struct {
	name string
	// size, such as "200 tools", is set by growth.
	size string
	// entries has agentmesh first, and then its peers.
	entries []entry
	targets []target
	meter   meter
	// units, if set, is how many of unit one operation handles. Figures are then
	// for one of them.
	units int
	unit  string
	// parallel has the operation run on every processor at once.
	parallel bool
	// crowd is what a fresh process needs to measure memory.
	crowd crowd
}

// entry is one library's way to do a workload.
type entry struct {
	library string
	// setup does what a service would do at start-up, and is not measured.
	setup func(*fixture) (operation, error)
}

// operation does the work once, and fails if the result is wrong.
type operation func(context.Context) error

// fixture holds what a setup has opened. It is closed before the next
// measurement begins, so that the one does not disturb the other.
type fixture struct {
	ctx      context.Context
	cleanups []func()
	// server is nil unless the setup has started one.
	server *server
}

// onClose drops the error of cleanup, which has no bearing on a figure.
func (f *fixture) onClose(cleanup func() error) {
	f.cleanups = append(f.cleanups, func() { _ = cleanup() })
}

func (f *fixture) close() {
	for _, cleanup := range slices.Backward(f.cleanups) {
		cleanup()
	}
}

// expect returns err, or else an error if got is not want.
func expect[T comparable](got, want T, err error) error {
	if err == nil && got != want {
		return fmt.Errorf("got %v, want %v", got, want)
	}
	return err
}
