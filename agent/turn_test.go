package agent_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func TestOneInvalidCallStopsItsTurn(t *testing.T) {
	count, ran := counter()
	res, err := build(t, replies(call("count", `count {"x":1}`, "nope"), say("ok")), with(count)).Run(t.Context(), work)
	require.NoError(t, err)
	require.Zero(t, *ran)
	require.Equal(t, []string{
		skipped, "invalid:Error: invalid arguments: additional properties 'x' not allowed",
		`invalid:Error: there is no tool "nope". The tools are: count.`,
	}, results(res.Messages))
}

type crashing struct{}

func (*crashing) UnmarshalText([]byte) error { panic("secret") }

type fieldError struct{ field string }

func (e *fieldError) Error() string { return e.field }

func TestFailuresGoBackToTheModel(t *testing.T) {
	const crashed = "Error: the tool crashed with a panic."
	for _, parallel := range []int{1, 4} {
		cfg := with(
			returns("fail", "half", errBoom), returns("typednil", "", (*fieldError)(nil)), returns("ok", "fine", nil),
			does("crash", func(context.Context) (string, error) { panic("secret") }),
			tool.New("decode", "", func(context.Context, crashing) (string, error) { return "", nil }),
		)
		cfg.MaxParallelTools = parallel
		chat := replies(call("fail", "crash", "typednil", "ok"), call(`decode {"value":""}`), say("ok"))
		_, err := build(t, chat, cfg).Run(t.Context(), work)
		require.NoError(t, err)
		require.Equal(t, []string{"failed:Error: boom", "failed:" + crashed, "failed:Error: <nil>", ":fine", "invalid:" + crashed},
			results(chat.requests[2].Messages))
	}
}

func TestPanicInAPromptLeavesNoCallOpen(t *testing.T) {
	cfg := with(returns("fail", "", errBoom))
	cfg.Prompts.ToolFailed = func(error) string { panic("boom") }
	res, err := build(t, replies(call("fail", "fail")), cfg).Run(t.Context(), work)
	require.ErrorAs(t, err, new(*run.PanicError))
	require.Equal(t, []string{interrupted, interrupted}, results(res.Messages))
}

func TestToolEndsTheRun(t *testing.T) {
	count, ran := counter()
	cfg := with(count, returns("final", tool.Result{Text: "42", Final: true}, nil), returns("abort", "", tool.Abort(errBoom)))
	res, err := build(t, replies(call("final", "count")), cfg).Run(t.Context(), work)
	require.NoError(t, err)
	require.Equal(t, "42", res.Output)
	require.Equal(t, []string{":42", skipped}, results(res.Messages))

	_, err = build(t, replies(call("final")), cfg).Run(t.Context(), agent.Task{Description: "x", Guardrails: []guardrail.Guardrail{guardrail.Length(3, 0)}})
	require.ErrorAs(t, err, new(*guardrail.ViolationError))

	res, err = build(t, replies(call("abort", "count")), cfg).Run(t.Context(), work)
	require.ErrorIs(t, err, tool.ErrAborted)
	require.ErrorIs(t, err, errBoom)
	require.Equal(t, []string{"failed:Error: ended the run: boom", skipped}, results(res.Messages))
	require.Zero(t, *ran)
}

func TestParallelismIsBoundedAndKeepsTheOrder(t *testing.T) {
	for limit, want := range map[int]int{0: 1, 2: 2, 9: 4} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			var running, most int
			move := func(by int) {
				mu.Lock()
				defer mu.Unlock()
				running += by
				most = max(most, running)
			}
			cfg := with(tool.New("wait", "", func(_ context.Context, n int) (int, error) {
				move(1)
				defer move(-1)
				time.Sleep(time.Duration(n) * time.Second)
				return n, nil
			}))
			cfg.MaxParallelTools = limit
			chat := replies(call(`wait {"value":9}`, `wait {"value":3}`, `wait {"value":2}`, `wait {"value":1}`), say("ok"))
			res, err := build(t, chat, cfg).Run(t.Context(), work)
			require.NoError(t, err)
			require.Equal(t, []string{":9", ":3", ":2", ":1"}, results(res.Messages))
			require.Equal(t, want, most)
		})
	}
}
