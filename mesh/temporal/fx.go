package temporal

import (
	"context"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// Module provides a [mesh.Cluster] for the application's run.Store, so that fxmodule compiles
// every pipeline with it and runs a worker. A server that cannot be reached fails fx.New.
func Module(cfg Config) fx.Option {
	return fx.Module("temporal",
		fx.Provide(func(lifecycle fx.Lifecycle, store run.Store) (mesh.Cluster, error) {
			ctx, cancel := context.WithTimeout(context.Background(), fx.DefaultTimeout) // fx gives constructors no context
			defer cancel()
			cluster, err := Open(ctx, store, cfg)
			if err != nil {
				return nil, err
			}
			lifecycle.Append(fx.StopHook(cluster.Close))
			return cluster, nil
		}),
		fx.Invoke(func(mesh.Cluster) {}),
	)
}
