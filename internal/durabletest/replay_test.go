package durabletest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func TestADirectCallIsReplayedPlainOrStreamed(t *testing.T) {
	store, srv := begin(t), echo(t)
	client := srv.Client()
	streamed := model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
		return model.Collect(client.Stream(ctx, req))
	})
	p := compile(t, store, chain(within(ask(client, "one"), ask(streamed, "two"), ask(client, "one"), do(cutOff()))))
	start(t.Context(), t, p, run.ErrSuspended)
	requireStatus(t, store, "r", run.Suspended)

	var res mesh.Result[state]
	for e, err := range p.ResumeStream(t.Context(), "r") {
		require.NoError(t, err)
		require.NotEqual(t, run.ModelCalled, e.Kind)
		res, _ = mesh.ResultOf[state](e)
	}
	require.Equal(t, []string{"one", "two", "one"}, res.State.Log)
	require.Len(t, srv.Requests(), 3)
	require.Equal(t, srv.Billed(), res.Usage)
}

func TestAnAgentIsReplayedPastReasoningAndToolsThatWentWrong(t *testing.T) {
	store, srv, tried := begin(t), openroutertest.Start(t), new(tally)
	thought := refunds("error", "panic", "bytes")
	thought.Reasoning = "Let me see."
	srv.Script(thought, openroutertest.Call("missing", "{"), openroutertest.Say("done"))
	refund := tool.New("refund", "", func(_ context.Context, o order) (string, error) {
		switch tried.add(o.ID); o.ID {
		case "error":
			return "", errBoom
		case "panic":
			panic("boom")
		}
		return "<\xff>", nil
	})
	p := compile(t, store, chain(within(work(newAgent(t, srv.Client(), agent.Config{Tools: []tool.Tool{refund}}), "go"), do(cutOff()))))
	start(t.Context(), t, p, run.ErrSuspended)
	res := resume(t, p, nil)
	require.Equal(t, []string{"done"}, res.State.Log)
	require.Len(t, tried.all(), 3)
	require.Equal(t, srv.Billed(), res.Usage)
}

func TestAChangedRequestGetsNoStaleReply(t *testing.T) {
	store, srv := begin(t), echo(t)
	start(t.Context(), t, compile(t, store, chain(within(ask(srv.Client(), "old"), do(cutOff())))), run.ErrSuspended)
	res := resume(t, compile(t, store, chain(ask(srv.Client(), "new"))), nil)
	require.Equal(t, []string{"new"}, res.State.Log)
	require.Equal(t, 2, res.Usage.ModelCalls)
	require.Equal(t, srv.Billed(), res.Usage)
}

func TestAReplayThatLeavesOutAWriteDiverges(t *testing.T) {
	store, paid := begin(t), new(tally)
	refund := paid.refund(nil)
	first := compile(t, store, chain(within(call(refund, "1"), do(cutOff()))))
	start(t.Context(), t, first, run.ErrSuspended)
	for want, changed := range map[string]step{"refund": call(refund, "2"), "": within()} {
		_, err := compile(t, store, chain(changed), quickRetry).Resume(t.Context(), "r")
		diverged, ok := errors.AsType[*run.DivergenceError](err)
		require.True(t, ok, err)
		require.Equal(t, want, diverged.Call)
		requireStatus(t, store, "r", run.Suspended)
	}
	resume(t, first, nil)
	require.Equal(t, []string{"1"}, paid.all())
}

func TestWorkThatRecordsNothingIsNoDivergence(t *testing.T) {
	store, paid := begin(t), new(tally)
	g := mesh.NewGraph[any]()
	g.AddFunc("a", func(_ context.Context, s any) (any, error) { return s, nil })
	g.AddEdge(mesh.Start, "a")
	g.AddEdge("a", mesh.End)
	unstorable := inner(t, g)
	p := compile(t, store, chain(within(do(func(ctx context.Context) error {
		_, empty := mesh.Map(ctx, nil, 0, fail)
		_, err := unstorable.Run(ctx, 1)
		return errors.Join(empty, err)
	}), call(paid.refund(nil), "1"), do(cutOff()))))
	start(t.Context(), t, p, run.ErrSuspended)
	resume(t, p, nil)
	require.Len(t, paid.all(), 1)
}

func TestAWriteThatWasRefusedMayBeMended(t *testing.T) {
	store := begin(t)
	refund := new(tally).refund(firstTime(errBoom))
	start(t.Context(), t, compile(t, store, chain(call(refund, "wrong"))), errBoom)
	require.Equal(t, []string{"paid right"}, resume(t, compile(t, store, chain(call(refund, "right"))), nil).State.Log)
}

func TestRetriesFallbacksAndIsolatedFailuresAreReplayed(t *testing.T) {
	store, srv, did := begin(t), echo(t), new(tally)
	g := mesh.NewGraph[state]()
	g.AddFunc("isolated", within(did.step("isolated"), fail), mesh.OnError(mesh.Isolate))
	g.AddFunc("primary", within(did.step("primary"), fail), mesh.FallbackTo("spare"))
	g.AddRecovery("spare", mesh.NodeFunc[state](did.step("spare")))
	g.AddFunc("items", do(func(ctx context.Context) error {
		_, err := mesh.Map(ctx, []state{{}}, 0, within(did.step("item"), fail), mesh.OnError(mesh.Isolate))
		return err
	}))
	g.AddFunc("flaky", within(ask(srv.Client(), "again"), do(firstTime(errBoom)), do(cutOff())), mesh.Retry(mesh.RetryConfig{InitialDelay: time.Microsecond}))
	for from, to := range map[string]string{mesh.Start: "isolated", "isolated": "primary", "primary": "items", "items": "flaky", "flaky": mesh.End} {
		g.AddEdge(from, to)
	}
	p := compile(t, store, g)
	start(t.Context(), t, p, run.ErrSuspended)
	res := resume(t, p, nil)
	require.Equal(t, []string{"spare", "again"}, res.State.Log)
	require.Equal(t, []string{"isolated", "primary", "spare", "item"}, did.all())
	require.Equal(t, 2, res.Usage.ModelCalls)
	require.Equal(t, srv.Billed(), res.Usage)
	var failures []string
	for _, f := range res.Failures {
		failures = append(failures, fmt.Sprint(f.Path, ": ", f.Err, " ", f.RecoveredBy))
	}
	require.Equal(t, []string{"p/isolated: boom ", "p/primary: boom spare", "p/items/0: boom "}, failures)
}

func TestAFailedRunMakesOnlyItsFailedCallAgain(t *testing.T) {
	store, srv := begin(t), openroutertest.Start(t)
	srv.Script(openroutertest.Say("one"), openroutertest.Fail(openroutertest.HTTPError{Status: http.StatusBadRequest}), openroutertest.Say("two"))
	p := compile(t, store, chain(within(ask(srv.Client(), "1"), ask(srv.Client(), "2"))))
	start(t.Context(), t, p, model.ErrInvalidRequest)
	requireStatus(t, store, "r", run.Failed)
	require.Equal(t, []string{"one", "two"}, resume(t, p, nil).State.Log)
	require.Len(t, srv.Requests(), 3)
}

func TestEvidenceComesBackWithWhatIsVoid(t *testing.T) {
	store := begin(t)
	touches := tool.Touches(func(_ context.Context, o order) ([]string, error) { return []string{o.ID}, nil })
	check := tool.New("check", "", func(_ context.Context, o order) (tool.Result, error) {
		return tool.Result{Evidence: []run.Evidence{{Kind: "check", Subject: o.ID}}}, nil
	}, tool.WithEffects(tool.Read), touches)
	refund := new(tally).refund(nil, touches)
	p := compile(t, store, chain(within(call(check, "1"), call(check, "2")), within(call(refund, "1"), call(check, "3"), do(cutOff()), call(refund, "3"))))
	start(t.Context(), t, p, run.ErrSuspended)
	for range 2 {
		var void []string
		for _, e := range resume(t, p, nil).Evidence {
			void = append(void, fmt.Sprint(e.Subject, " ", e.Void))
		}
		require.Equal(t, []string{"1 true", "2 false", "3 true"}, void)
	}
}
