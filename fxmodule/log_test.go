package fxmodule_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"go.uber.org/zap/zaptest/observer"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/run"
)

// logsOf runs a pipeline in which everything that can quote the word SECRET does.
func logsOf(t *testing.T, options ...fx.Option) *observer.ObservedLogs {
	chat := model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
		resp := model.Response{Usage: model.Usage{Cost: model.MustUSD("0.25")}}
		switch len(req.Messages) {
		case 2:
			resp.Message = model.Assistant("SECRET", model.ToolCall{Name: "search", Arguments: `{"Text":"SECRET"}`})
		case 4:
			resp.Message = model.Assistant("", model.ToolCall{Name: "search", Arguments: `{"SECRET":1}`})
		default:
			return resp, &model.Error{Kind: model.ErrInvalidRequest, Status: 400, ProviderMessage: "cannot read SECRET"}
		}
		return resp, nil
	})
	core, logs := observer.New(zap.DebugLevel)
	var p *mesh.Pipeline[node.Text]
	require.NoError(t, fx.New(app, fxmodule.ReplaceModel(chat), fx.Supply(zap.New(core)), populate(&p), fx.Options(options...)).Err())
	_, err := p.Run(t.Context(), node.Text{Input: "SECRET"}, mesh.WithRunID("r1"))
	require.ErrorContains(t, err, "SECRET")
	return logs
}

func TestLogsCarryRunIDAndCostButNoContent(t *testing.T) {
	logs := logsOf(t)
	for _, entry := range logs.All() {
		require.Equal(t, "r1", entry.ContextMap()["run_id"])
		require.NotContains(t, fmt.Sprint(entry.ContextMap()), "SECRET")
	}
	last := logs.All()[logs.Len()-1]
	require.Equal(t, zap.ErrorLevel, last.Level)
	require.Equal(t, "0.75", last.ContextMap()["cost_usd"])
	require.Equal(t, "invalid request (400)", last.ContextMap()["error"])
}

func TestOnlyAnUnplannedSuspensionIsAnError(t *testing.T) {
	for reason, want := range map[error]zapcore.Level{run.ErrStopped: zap.WarnLevel, run.ErrLeaseLost: zap.ErrorLevel} {
		core, logs := observer.New(zap.InfoLevel)
		var p *mesh.Pipeline[node.Text]
		suspended := fxmodule.Pipeline[node.Text]("article", func(g *mesh.Graph[node.Text]) {
			g.AddFunc("write", func(_ context.Context, s node.Text) (node.Text, error) { return s, &run.SuspendedError{Err: reason} })
			g.AddEdge(mesh.Start, "write")
			g.AddEdge("write", mesh.End)
		})
		require.NoError(t, fx.New(fx.NopLogger, fxmodule.Module, suspended, fx.Supply(zap.New(core)), populate(&p)).Err())
		_, err := p.Run(t.Context(), node.Text{})
		require.ErrorIs(t, err, reason)
		require.Equal(t, want, logs.FilterMessage("pipeline_finished").All()[0].Level, reason)
	}
}

func TestContentOnRequest(t *testing.T) {
	finished := logsOf(t, fxmodule.LogContent()).FilterMessage("tool_finished").All()
	require.Equal(t, "found SECRET", finished[0].ContextMap()["text"])
}

func TestObserve(t *testing.T) {
	var spent model.Usage
	logsOf(t, fxmodule.Observe(func(_ context.Context, e run.Event) {
		if e.Kind == run.ModelCalled {
			spent = spent.Add(e.Usage)
		}
	}))
	require.Equal(t, "0.75", spent.Cost.String())
}
