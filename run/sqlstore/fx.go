package sqlstore

import (
	"context"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/run"
)

// Module provides the store that dsn names, as a [run.Store] and as a *[Store].
// It is opened while the application is built, so a fault comes from fx.New, even
// if nothing asks for the store. It is closed on stop, after all that depends on it.
func Module(dsn string, options ...Option) fx.Option {
	return fx.Module("sqlstore",
		fx.Provide(
			func(lifecycle fx.Lifecycle) (*Store, error) {
				// fx gives constructors no context.
				ctx, cancel := context.WithTimeout(context.Background(), 4*fx.DefaultTimeout)
				defer cancel()
				store, err := Open(ctx, dsn, options...)
				if err != nil {
					return nil, err
				}
				lifecycle.Append(fx.StopHook(store.Close))
				return store, nil
			},
			func(store *Store) run.Store { return store },
		),
		fx.Invoke(func(*Store) {}),
	)
}
