package workflowfx_test

import (
	"context"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/workflow"
	"github.com/agentmesh/agentmesh/workflow/workflowfx"
)

var files = fstest.MapFS{"review.yaml": {Data: []byte(`name: Review
agents:
  legal: {agent: {role: Lawyer}}
  size: {node: count, dependsOn: legal, task: "{{ outputs.legal }}"}
`)}}

func newHost() workflow.Host {
	count := workflow.NewNode(func(_ context.Context, c workflow.Call) (int, error) { return len(c.Task), nil })
	return workflow.Host{Nodes: map[string]workflow.Node{"count": count}}
}

func TestAWorkflowIsANamedPipelineWithTheApplicationsModelAndStore(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Say("Lawful."))
	store, err := sqlstore.Open(t.Context(), filepath.Join(t.TempDir(), "runs.db"))
	require.NoError(t, err)
	defer store.Close()

	var review *mesh.Pipeline[workflow.State]
	app := fxtest.New(t, fxmodule.Module, fxmodule.OpenRouter(srv.Config()), fx.Provide(func() run.Store { return store }),
		fx.Provide(newHost),
		workflowfx.FS("review", files, "review.yaml"),
		fx.Populate(fx.Annotate(&review, fx.ParamTags(`name:"review"`))),
	)
	defer app.RequireStart().RequireStop()
	res, err := review.Run(t.Context(), workflow.State{Input: "A contract."})
	require.NoError(t, err)
	require.Equal(t, map[string]string{"legal": "Lawful.", "size": "7"}, res.State.Outputs)
	info, err := store.Run(t.Context(), res.RunID)
	require.NoError(t, err)
	require.Equal(t, []any{"review", run.Completed, srv.Billed()}, []any{info.Pipeline, info.Status, info.Usage})
}

func TestAFaultyFileStopsTheApplication(t *testing.T) {
	base := fx.Options(fx.NopLogger, fxmodule.Module, fxmodule.OpenRouter(openrouter.Config{APIKey: "unused"}))
	require.ErrorContains(t, fx.New(base, workflowfx.FS("review", files, "review.yaml")).Err(), `review.yaml:4: there is no Go node "count"`)
	require.ErrorContains(t, fx.New(base, workflowfx.File("review", "missing.yaml")).Err(), "missing.yaml")
}
