package main

import (
	"fmt"
	"os"
	"strings"
)

// wideWorkloads shows how the cost of each part of agentmesh grows. A line here
// puts a workload in the table of -wide, the benchmarks and the tests. Sizes are
// divided by shrink, down to the least that has a tenth.
func wideWorkloads(shrink int) []workload {
	var all []workload
	add := func(name string, size int, of string, setup sizedSetup) {
		all = append(all, growth(name, max(size/shrink, 10), of, setup))
	}
	add("large-state", 1000, "KB", largeState)
	add("tools-run", 200, "tools", toolsRun)
	add("tools-stream", 200, "tools", toolsStream)
	add("attachment", 20_000, "KB", attachment)
	add("catalog-cheapest", 3000, "models", cheapestModel)
	add("catalog-get-each", 3000, "models", getEachModel)
	add("contended-budget", 1000, "callers", contendedBudget)
	add("resume-sqlite", 10_000, "steps", resumePaused)
	add("runs-sqlite", 1000, "runs", journaledRuns(databasePath))
	if os.Getenv(postgresVariable) != "" {
		add("runs-postgres", 1000, "runs", journaledRuns(postgresSchema))
	}
	add("fx-start", 200, "pipelines", fxStart)
	add("fx-chain", 100, "nodes", fxChain)
	add("map", 100_000, "items", mapItems)
	add("diamonds-compile", 10_000, "nodes", compileDiamonds)
	add("diamonds-run", 10_000, "nodes", runDiamonds)
	return all
}

// sizedSetup is the setup of a workload that can be had in any size.
type sizedSetup func(f *fixture, size int) (operation, error)

// growth sets agentmesh against itself on a tenth of the size, which counts of.
func growth(name string, size int, of string, setup sizedSetup) workload {
	at := func(size int) func(*fixture) (operation, error) {
		return func(f *fixture) (operation, error) { return setup(f, size) }
	}
	return workload{
		name:    name,
		size:    fmt.Sprint(size, " ", of),
		entries: []entry{{"agentmesh", at(size)}, {"tenth-size", at(size / 10)}},
		// Linear is 10 times. The rest is room for caches and the collector.
		targets: within(12, "tenth-size"),
	}
}

// growthTable returns in Markdown the results of workloads that growth made.
func growthTable(results []result) string {
	var out strings.Builder
	out.WriteString("| Workload | Size | Time | At a tenth | Ratio | Target | Met |\n")
	out.WriteString("| --- | --- | --: | --: | --: | --- | --- |\n")
	for _, r := range results {
		w, full, tenth := r.workload, r.figures[0], r.figures[1]
		verdict := "no"
		if _, met := w.targets[0].judge(r.figures); met {
			verdict = "yes"
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %.2fx | %s | %s |\n",
			w.name, w.size, w.meter.format(full), w.meter.format(tenth), full.Cost/tenth.Cost, w.targets[0], verdict)
	}
	return out.String()
}
