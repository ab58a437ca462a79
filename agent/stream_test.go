package agent_test

import (
	"context"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

func TestStreamEvents(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(
		openroutertest.Reply{Reasoning: "Hm.", Text: "Let me count.", ToolCalls: call("count").ToolCalls()},
		openroutertest.Call("nope", ""), openroutertest.Say("No."), openroutertest.Say("It is one."),
	)
	count, ran := counter()
	var got []string
	var last run.Event
	var spent model.Usage
	task := agent.Task{Description: "x", Guardrails: []guardrail.Guardrail{guardrail.Pattern(regexp.MustCompile("one"))}, MaxRetries: 1}
	for e, err := range build(t, srv.Client(), with(count)).Stream(t.Context(), task) {
		require.NoError(t, err)
		require.Equal(t, last.Seq+1, e.Seq)
		_, isLast := agent.ResultOf(e)
		require.Equal(t, e.Kind == run.Done, isLast)
		if e.Kind != last.Kind {
			got = append(got, string(e.Kind)+":"+string(e.Status))
		}
		got[len(got)-1] += e.Text
		if last = e; e.Kind == run.ModelCalled {
			spent = spent.Add(e.Usage)
		}
	}
	require.Equal(t, []string{
		"agent_started:", "reasoning_delta:Hm.", "text_delta:Let me count.", "model_called:", "tool_started:", "tool_finished:1",
		"model_called:", "tool_finished:invalid",
		"text_delta:No.", "model_called:", "draft_withdrawn:the answer must match the regular expression one",
		"text_delta:It is one.", "model_called:", "agent_finished:", "done:",
	}, got)
	res, _ := agent.ResultOf(last)
	require.Equal(t, "It is one.", res.Output)
	require.Equal(t, srv.Billed(), res.Usage)
	require.Equal(t, res.Usage, spent)
	require.Equal(t, 1, *ran)
}

func TestLeavingAStreamEndsTheWork(t *testing.T) {
	for leaveAt, requests := range map[run.EventKind]int{run.AgentStarted: 0, run.TextDelta: 1, run.ModelCalled: 1, run.ToolStarted: 1} {
		srv := openroutertest.Start(t)
		reply := openroutertest.Reply{Text: "Let me count.", ToolCalls: call("count").ToolCalls()}
		if leaveAt == run.TextDelta {
			reply.Fault = openroutertest.Silence{} // only the caller can end this one
		}
		srv.Script(reply)
		count, ran := counter()
		for e, err := range build(t, srv.Client(), with(count)).Stream(t.Context(), work) {
			require.NoError(t, err)
			if e.Kind == leaveAt {
				break
			}
		}
		require.Len(t, srv.Requests(), requests, leaveAt)
		require.Zero(t, *ran, leaveAt)
	}
}

func TestLeavingAStreamWaitsForParallelTools(t *testing.T) {
	started, stopped := make(chan struct{}), false
	cfg := with(
		does("quick", func(context.Context) (string, error) { <-started; return "", nil }),
		does("slow", func(ctx context.Context) (string, error) {
			close(started)
			<-ctx.Done()
			stopped = true
			return "", ctx.Err()
		}))
	cfg.MaxParallelTools = 2
	for e, err := range build(t, replies(call("quick", "slow")), cfg).Stream(t.Context(), work) {
		require.NoError(t, err)
		if e.Kind == run.ToolFinished {
			break
		}
	}
	require.True(t, stopped)
}
