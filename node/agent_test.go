package node_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
)

// formatting returns an agent that answers with its task put into format.
func formatting(name, format string) *agent.Agent {
	a, _ := agent.New(model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
		answer := fmt.Sprintf(format, req.Messages[len(req.Messages)-1].Text())
		return model.Response{Message: model.Assistant(answer), Usage: model.Usage{Cost: model.MustUSD("0.001")}}, nil
	}), agent.Config{Name: name})
	return a
}

func ExampleTextAgent() {
	writer, editor := formatting("writer", "a draft on %s"), formatting("editor", "%s, edited")

	g := mesh.NewGraph[node.Text]()
	g.AddNode("write", node.TextAgent(writer))
	g.AddNode("edit", node.TextAgent(editor))
	g.AddEdge(mesh.Start, "write")
	g.AddEdge("write", "edit")
	g.AddEdge("edit", mesh.End)
	pipeline, _ := g.Compile("article")

	res, _ := pipeline.Run(context.Background(), node.Text{Input: "tides"})
	fmt.Println(res.State.Output, res.Usage.Cost, res.Bill.ByAgent()["editor"].Cost)
	// Output: a draft on tides, edited 0.002 0.001
}

func TestAnEmptyAnswerDoesNotPassTheInputOn(t *testing.T) {
	_, err := node.TextAgent(formatting("mute", "%.0s")).Run(t.Context(), node.Text{Input: "tides"})
	require.ErrorAs(t, err, new(*guardrail.ViolationError))
}

func TestAgentAs(t *testing.T) {
	type verdict struct {
		Score int `json:"score"`
	}
	judge := node.AgentAs(formatting("judge", `{"score":%s}`),
		func(n int) agent.Task { return agent.Task{Description: fmt.Sprint(n)} },
		func(n int, v verdict) int { return n + v.Score })
	got, err := judge.Run(t.Context(), 21)
	require.NoError(t, err)
	require.Equal(t, 42, got)
}
