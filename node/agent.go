// Package node has ready-made nodes for a mesh.Graph.
//
// [Agent] and [AgentAs] put an agent to work on a state of your own, and
// [TextAgent] on the ready state [Text]. [Map] works through many items,
// [Pipeline] runs one pipeline inside another, and [Tool] offers one to a model.
package node

import (
	"cmp"
	"context"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/mesh"
)

// Runner is an *agent.Agent, or a type of yours that embeds one.
type Runner interface {
	Run(ctx context.Context, task agent.Task) (agent.Result, error)
}

// Agent returns a node that makes a task from the state, has a work on it, and
// applies the result to the state.
func Agent[S any](a Runner, task func(S) agent.Task, apply func(S, agent.Result) S) mesh.Node[S] {
	return mesh.NodeFunc[S](func(ctx context.Context, state S) (S, error) {
		res, err := a.Run(ctx, task(state))
		if err != nil {
			return state, err
		}
		return apply(state, res), nil
	})
}

// AgentAs is [Agent] for an answer of type T, as [agent.RunAs] gives it.
func AgentAs[S, T any](a *agent.Agent, task func(S) agent.Task, apply func(S, T) S) mesh.Node[S] {
	return mesh.NodeFunc[S](func(ctx context.Context, state S) (S, error) {
		answer, _, err := agent.RunAs[T](ctx, a, task(state))
		if err != nil {
			return state, err
		}
		return apply(state, answer), nil
	})
}

// Text is a ready state for pipelines that take text in and give text out.
type Text struct {
	// Input is what the run was given. No node changes it.
	Input string `json:"input"`
	// Output is the latest answer.
	Output string `json:"output"`
}

// TextAgent returns a node that hands a the latest answer, or the input if
// there is none yet, and keeps what a answers. An empty answer is an error,
// since the next agent would get the input in its place.
func TextAgent(a Runner) mesh.Node[Text] {
	notEmpty := []guardrail.Guardrail{guardrail.NotEmpty()}
	return Agent(a,
		func(t Text) agent.Task {
			return agent.Task{Description: cmp.Or(t.Output, t.Input), Guardrails: notEmpty}
		},
		func(t Text, res agent.Result) Text {
			t.Output = res.Output
			return t
		})
}
