package main

import (
	"fmt"
	"os"
	"path"
	"strings"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
)

// wideWorkloads shows how the cost of each part of agentmesh grows. A line here
// puts a row in the table of -wide, and a workload named row/way in the benchmarks
// and the tests. Sizes are divided by shrink, down to the least that has a tenth.
func wideWorkloads(shrink int) []workload {
	var all []workload
	add := func(name string, size int, of string, setup waySetup, ways ...way) {
		for _, via := range ways {
			all = append(all, growth(path.Join(name, string(via)), max(size/shrink, 10), of,
				func(f *fixture, size int) (operation, error) { return setup(f, via, size) }))
		}
	}
	add("chain", 1000, "nodes", runChain, everyWay...)
	add("loop", 10_000, "passes", runLoop, everyWay...)
	add("fork", 1000, "branches", runFork, everyWay...)
	add("diamonds", 10_000, "nodes", runDiamonds, everyWay...)
	add("large-state", 1000, "KB", largeState, everyWay...)
	add("map", 100_000, "items", mapItems, everyWay...)
	add("inner-pipelines", 1000, "pipelines", innerPipelines, everyWay...)

	// Flows are not registered with fx.
	add("flow-values", 10_000, "values", flowValues, viaRun, viaStream)
	add("flow-chain", 1000, "steps", flowChain, viaRun, viaStream)
	add("flow-fan", 1000, "steps", flowFan, viaRun, viaStream)

	add("retries", 1000, "nodes", retries, everyWay...)
	add("isolate", 1000, "nodes", failures(mesh.Isolate), everyWay...)
	add("skip-dependents", 1000, "nodes", failures(mesh.SkipDependents), everyWay...)
	add("fallbacks", 1000, "nodes", fallbacks, everyWay...)
	add("undo", 1000, "nodes", undos, everyWay...)

	add("tools", 200, "tools", manyTools, everyWay...)
	add("attachment", 20_000, "KB", attachment, everyWay...)
	add("turns", 1000, "turns", turns(agent.Config{}), everyWay...)
	add("parallel-tools", 1000, "calls", parallelTools, everyWay...)
	add("delegates", 200, "delegates", delegates, everyWay...)
	add("agent-nodes", 1000, "nodes", agentNodes, everyWay...)
	add("typed-answer", 10_000, "elements", typedAnswer, everyWay...)
	add("guardrails", 1000, "drafts", guardrails, everyWay...)
	add("trim", 1000, "turns", turns(agent.Config{Compact: agent.Trim(shortContext)}), everyWay...)
	add("summarize", 1000, "turns", turns(agent.Config{Compact: agent.Summarize(shortContext)}), everyWay...)
	add("conversation", 1000, "turns", conversation, everyWay...)

	add("policy-approver", 1000, "calls", approvedCalls, everyWay...)
	add("evidence", 1000, "calls", evidence, everyWay...)
	add("capped-turns", 1000, "turns", cappedTurns, everyWay...)
	add("contended-budget", 1000, "callers", contendedBudget, everyWay...)
	add("named-budget", 200, "callers", namedBudget, everyWay...)

	add("workspace-search", 2000, "files", searchFiles, everyWay...)
	add("workspace-read", 10_000, "KB", readLastLine, everyWay...)
	add("workspace-edit", 10_000, "KB", editFile, everyWay...)

	add("resume-sqlite", 10_000, "steps", resumePaused, everyWay...)
	add("runs-sqlite", 1000, "runs", journaledRuns(databasePath), everyWay...)
	if os.Getenv(postgresVariable) != "" {
		add("runs-postgres", 1000, "runs", journaledRuns(postgresSchema), everyWay...)
	}
	add("durable-fork", 1000, "branches", durableFork, everyWay...)
	add("durable-map", 2000, "items", durableMap, everyWay...)
	add("durable-turns", 500, "turns", durableTurns, everyWay...)
	add("pauses", 500, "approvals", pauses, viaRun, viaStream) // under fx the adopter would race to resume
	add("history", 10_000, "steps", history, viaRun)

	add("tracing", 1000, "nodes", tracedChain, everyWay...)
	add("logging", 1000, "nodes", loggedChain, viaFx)
	add("fx-start", 200, "pipelines", fxStart, viaFx)
	add("diamonds-compile", 10_000, "nodes", compileDiamonds, viaRun, viaFx)
	add("catalog-cheapest", 3000, "models", cheapestModel, viaRun)
	add("catalog-get-each", 3000, "models", getEachModel, viaRun)
	return all
}

// sizedSetup is the setup of a workload that can be had in any size.
type sizedSetup func(f *fixture, size int) (operation, error)

// waySetup is that of one which can also be reached in several ways.
type waySetup func(f *fixture, via way, size int) (operation, error)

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

// growthTable returns the results of wide workloads in Markdown, with a column for
// each way. A cell has the time, and how many times that of a tenth of the size it is.
func growthTable(results []result) string {
	var out strings.Builder
	fmt.Fprintf(&out, "| Workload | Size | Run | Stream | fx | %s |\n", results[0].workload.targets[0])
	out.WriteString("| --- | --- | --: | --: | --: | --- |\n")
	for len(results) > 0 {
		name, size := path.Dir(results[0].workload.name), results[0].workload.size
		cells, verdict := map[way]string{}, "yes"
		for ; len(results) > 0 && path.Dir(results[0].workload.name) == name; results = results[1:] {
			w, figures := results[0].workload, results[0].figures
			cells[way(path.Base(w.name))] = fmt.Sprintf("%s (%.1fx)", w.meter.format(figures[0]), figures[0].Cost/figures[1].Cost)
			if _, met := w.targets[0].judge(figures); !met {
				verdict = "no"
			}
		}
		fmt.Fprintf(&out, "| %s | %s | %s | %s | %s | %s |\n", name, size, cells[viaRun], cells[viaStream], cells[viaFx], verdict)
	}
	return out.String()
}
