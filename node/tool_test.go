package node_test

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

type number struct {
	N int `json:"n"`
}

// caller returns an agent that calls the tool with its task as the arguments, and
// repeats the result.
func caller(t *testing.T, name string, use tool.Tool) *agent.Agent {
	srv := openroutertest.Start(t)
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply {
		if results := req.ToolResults(); len(results) > 0 {
			return openroutertest.Say(name + " got " + results[0].Text)
		}
		return openroutertest.Call(use.Spec().Name, req.LastUserText())
	})
	a, err := agent.New(srv.Client(), agent.Config{Name: name, Tools: []tool.Tool{use}})
	require.NoError(t, err)
	return a
}

func halver(t *testing.T) tool.Tool {
	return node.Tool("halve", "Halves a number.", line(t, "inner", halve),
		func(in number) int { return in.N }, func(res mesh.Result[int]) int { return res.State })
}

func TestAModelReadsTheResultOrTheErrorOfAPipeline(t *testing.T) {
	a := caller(t, "a", halver(t))
	for arguments, want := range map[string]string{`{"n":8}`: "a got 4", `{"n":3}`: `pipeline "inner": node "step": odd`} {
		res, err := a.Run(t.Context(), agent.Task{Description: arguments})
		require.NoError(t, err)
		require.Contains(t, res.Output, want)
	}
}

func TestANodeIsNotRetriedAfterAToolHasWritten(t *testing.T) {
	for name, c := range map[string]struct {
		options []tool.Option
		repeat  bool
		want    int
	}{"write": {want: 1}, "idempotent": {options: []tool.Option{tool.Idempotent()}, want: 3}, "opted in": {repeat: true, want: 3}} {
		paid := 0
		payer := caller(t, "payer", tool.New("pay", "Pays.", func(context.Context, number) (int, error) { paid++; return paid, nil }, c.options...))
		var payThenFail mesh.NodeFunc[int] = func(ctx context.Context, n int) (int, error) {
			_, err := payer.Run(ctx, agent.Task{Description: `{"n":1}`})
			return n, cmp.Or(err, errOdd)
		}
		_, err := line(t, "p", payThenFail, mesh.Retry(mesh.RetryConfig{InitialDelay: 1, RepeatWrites: c.repeat})).Run(t.Context(), 0)
		require.ErrorIs(t, err, errOdd)
		require.Equal(t, c.want, paid, name)
		require.Equal(t, c.want == 1, strings.Contains(err.Error(), `not retried, because tool "pay"`))
	}
}

func TestOneStreamHasTheEventsOfEveryDepth(t *testing.T) {
	g := mesh.NewGraph[[]string]()
	g.AddFork(mesh.Start, "left", "right")
	for _, side := range []string{"left", "right"} {
		g.AddNode(side, node.Agent(caller(t, side+"y", halver(t)),
			func([]string) agent.Task { return agent.Task{Description: `{"n":8}`} },
			func(all []string, res agent.Result) []string { return append(all, res.Output) }))
		g.AddEdge(side, mesh.End)
	}
	p, err := g.Compile("p")
	require.NoError(t, err)

	var last run.Event
	var billed model.Usage
	var left []string
	text := map[string]string{}
	for e, err := range p.Stream(t.Context(), nil, mesh.WithRunID("r1")) {
		require.NoError(t, err)
		require.Equal(t, last.Seq+1, e.Seq)
		require.Equal(t, "r1", e.RunID)
		switch last = e; {
		case e.Kind == run.TextDelta:
			text[e.Path] += e.Text
		case e.Kind == run.ModelCalled:
			billed = billed.Add(e.Usage)
		case strings.HasPrefix(e.Path, "p/left"):
			left = append(left, fmt.Sprint(e.Kind, " ", e.Path))
		}
	}
	require.Equal(t, map[string]string{"p/left/lefty": "lefty got 4", "p/right/righty": "righty got 4"}, text)
	require.Equal(t, []string{
		"node_started p/left", "agent_started p/left/lefty", "tool_started p/left/lefty/halve",
		"pipeline_started p/left/lefty/halve/inner", "node_started p/left/lefty/halve/inner/step",
		"node_finished p/left/lefty/halve/inner/step", "pipeline_finished p/left/lefty/halve/inner",
		"tool_finished p/left/lefty/halve", "agent_finished p/left/lefty", "node_finished p/left",
	}, left)
	res, ok := mesh.ResultOf[[]string](last)
	require.True(t, ok)
	require.Equal(t, []string{"lefty got 4", "righty got 4"}, res.State)
	require.Equal(t, 4, billed.ModelCalls)
	require.Equal(t, billed, res.Usage)
}
