package sqlstore_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

func TestModule(t *testing.T) {
	dsn := filepath.Join(t.TempDir(), "runs.db")
	var concrete *sqlstore.Store
	app := fxtest.New(t, fx.NopLogger,
		sqlstore.Module(dsn, sqlstore.WithMaxConnections(4)),
		fx.Populate(&concrete),
		fx.Invoke(func(lifecycle fx.Lifecycle, store run.Store) {
			require.Same(t, concrete, store)
			// What depends on the store can use it while stopping.
			lifecycle.Append(fx.StopHook(func(ctx context.Context) error { return store.Commit(ctx, run.Batch{}) }))
		}),
	)
	app.RequireStart().RequireStop()
	require.ErrorContains(t, concrete.Commit(t.Context(), run.Batch{}), "the store is closed")
}

func TestModuleFailsEvenIfUnused(t *testing.T) {
	dir := t.TempDir()
	err := fx.New(fx.NopLogger, sqlstore.Module(dir)).Err()
	require.ErrorIs(t, err, sqlstore.ErrNotAStore)
	require.ErrorContains(t, err, "sqlstore: open "+dir)
}
