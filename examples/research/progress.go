package main

import (
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/examples/internal/library"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// follow prints a run's events as they happen, and returns its result.
func follow(events iter.Seq2[run.Event, error], out io.Writer) (res mesh.Result[Report], err error) {
	for event, failure := range events {
		if line := describe(event); line != "" {
			fmt.Fprintln(out, demo.Clean(line))
		}
		if last, ok := mesh.ResultOf[Report](event); ok {
			res, err = last, failure
		}
	}
	return res, err
}

func describe(e run.Event) string {
	switch {
	case e.Kind == run.NodeStarted:
		return "> " + e.Name
	case e.Kind == run.ModelCalled && e.Err != nil:
		return fmt.Sprintf("    %s got no answer from %s", e.Agent, e.Name)
	case e.Kind == run.ModelCalled:
		return fmt.Sprintf("    %s asked %s: %d tokens, %s", e.Agent, e.Name, e.Usage.TotalTokens, cost(e.Usage))
	case e.Kind == run.ToolFinished:
		return fmt.Sprintf("    %s %s: %s", e.Name, e.Call.Arguments, outcome(e))
	case e.Kind == run.DraftWithdrawn:
		return fmt.Sprintf("    %s's answer was rejected: %s", e.Agent, e.Text)
	}
	return ""
}

// outcome says in a few words what came of a search.
func outcome(e run.Event) string {
	var hits []library.Hit
	switch {
	case json.Unmarshal([]byte(e.Text), &hits) != nil:
		return string(e.Status)
	case len(hits) == 0:
		return "no hits"
	}
	best := fmt.Sprintf("%s:%d", hits[0].File, hits[0].Line)
	if len(hits) == 1 {
		return best
	}
	return fmt.Sprintf("%s and %d more", best, len(hits)-1)
}
