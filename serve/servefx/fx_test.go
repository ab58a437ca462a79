package servefx_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/serve"
	"github.com/agentmesh/agentmesh/serve/servefx"
)

var ann = harness.Identity{Subject: "ann"}

func newServeConfig() serve.Config {
	return serve.Config{Identify: func(*http.Request) (harness.Identity, error) { return ann, nil }}
}

func counting(name string, node mesh.NodeFunc[int]) fx.Option {
	return fxmodule.Pipeline[int](name, func(g *mesh.Graph[int]) {
		g.AddNode("count", node)
		g.AddEdge(mesh.Start, "count")
		g.AddEdge("count", mesh.End)
	})
}

func TestAStopEndsStreamsAndThenLetsRunsFinish(t *testing.T) {
	file := filepath.Join(t.TempDir(), "runs.db")
	var server *serve.Server
	var host *run.Host
	// It finishes only once the host refuses new runs, which is while that drains.
	slow := func(ctx context.Context, n int) (int, error) {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			probe, err := engine.Begin(context.Background(), engine.Group, "", engine.Options{Host: host})
			if err != nil {
				return n + 1, nil //nolint:nilerr // that is what it waits for
			}
			probe.End(nil)
		}
		return n, ctx.Err()
	}
	app := fxtest.New(t, fx.NopLogger, sqlstore.Module(file), counting("count", slow), counting("private", slow),
		fxmodule.Module,
		servefx.Module,
		servefx.Pipeline[int]("count"),
		fx.Provide(newServeConfig),
		fx.Populate(&server, &host),
	).RequireStart()
	require.Len(t, server.Pipelines(), 1)
	client, err := server.ClientFor(ann)
	require.NoError(t, err)
	started, err := client.Start(t.Context(), "count", serve.StartRequest{Input: []byte("1")})
	require.NoError(t, err)

	front := httptest.NewServer(server)
	defer front.Close()
	stream, err := front.Client().Get(front.URL + "/runs/" + started.ID + "/events")
	require.NoError(t, err)
	defer stream.Body.Close()
	require.NoError(t, front.Config.Shutdown(t.Context()))
	_, err = io.ReadAll(stream.Body)
	require.NoError(t, err)
	app.RequireStop()

	store, err := sqlstore.Open(t.Context(), file)
	require.NoError(t, err)
	defer store.Close()
	info, err := store.Run(t.Context(), started.ID)
	require.NoError(t, err)
	require.Equal(t, run.Completed, info.Status)
}

func TestFaultsComeFromNew(t *testing.T) {
	base := fx.Options(fx.NopLogger, fxmodule.Module, servefx.Module, counting("count", func(_ context.Context, n int) (int, error) { return n, nil }))
	store := func() fx.Option { return sqlstore.Module(filepath.Join(t.TempDir(), "runs.db")) }
	for want, rest := range map[string]fx.Option{
		"run.Store":                 fx.Options(fx.Provide(newServeConfig), servefx.Pipeline[int]("count")),
		"Config.Identify is needed": fx.Options(store(), fx.Supply(serve.Config{}), servefx.Pipeline[int]("count")),
		`name="cuont"`:              fx.Options(store(), fx.Provide(newServeConfig), servefx.Pipeline[int]("cuont")),
	} {
		require.ErrorContains(t, fx.New(base, rest).Err(), want)
	}
}
