package main

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/agentmesh/agentmesh/mesh/temporal"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

func workerCommand(c *console) *cobra.Command {
	d := newDeployment(c)
	cmd := &cobra.Command{
		Use:   "worker FILE... --temporal HOST:PORT",
		Short: `Work on the runs of "agentmesh serve --temporal", from any machine`,
		Long: `Work on the runs of "agentmesh serve --temporal", from any machine.

Give each worker the same files, store, model and grants as the server. Ctrl-C passes its work
to the others.`,
		Example: `  agentmesh worker review.yaml --temporal temporal.internal:7233 --store postgres://db.internal/agents`,
		Args:    takes(1, -1), ValidArgsFunction: completeWorkflowFiles,
		RunE: action(func(ctx context.Context, paths []string) error {
			if !d.cluster.isWanted() {
				return failf(exitUsage, "a worker needs --temporal, the address of a Temporal server, such as localhost:7233")
			}
			defer d.close()
			if err := d.load(ctx, paths); err != nil {
				return err
			}
			if _, err := d.open(ctx, serve.Config{Identify: nobody}); err != nil {
				return err
			}
			d.announce("Working on %s. Ctrl-C stops.")
			return d.work(ctx)
		}),
	}
	d.register(cmd)
	return cmd
}

// clusterFlags are those for Temporal and, once it is open, the cluster.
type clusterFlags struct {
	*temporal.Cluster
	address           string
	maxRuns, maxParts uint16
}

func (f *clusterFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.address, "temporal", "", "the `HOST:PORT` of a Temporal server, through which workers share the runs")
	flags.Uint16Var(&f.maxRuns, "max-runs", 0, "with --temporal, the `NUMBER` of runs that this process works on at once (default 256)")
	flags.Uint16Var(&f.maxParts, "max-parts", 0, "with --temporal, the `NUMBER` of distributed nodes and items beside them (default 64)")
}

func (f *clusterFlags) isWanted() bool { return f.address != "" }

// open takes the namespace, TLS and the key from where Temporal's own command does.
func (f *clusterFlags) open(ctx context.Context, store run.Store, name string) error {
	options, err := envconfig.LoadDefaultClientOptions()
	if err == nil {
		options.HostPort = f.address
		f.Cluster, err = temporal.Open(ctx, store, temporal.Config{Client: options, Name: name, MaxRuns: int(f.maxRuns), MaxParts: int(f.maxParts)})
	}
	if err != nil && ctx.Err() == nil {
		return failf(exitSetup, "%w", err)
	}
	return err
}
