package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

// lastCalls is how long a process that is stopping waits for the calls in flight, which are paid for.
const lastCalls = 2 * time.Minute

// deployment is the workflows of a process that lasts: "agentmesh serve" or "agentmesh worker".
type deployment struct {
	*console
	place        storeFlag
	recipe       recipe // of which each file gets a copy
	offlineDelay time.Duration
	cluster      clusterFlags

	store     servedStore
	runs      *run.Host
	pipelines []mesh.Resumable
	endpoints []serve.Endpoint
	closers   []func()
}

func newDeployment(c *console) *deployment {
	return &deployment{console: c, recipe: recipe{Version: recipeVersion, Served: true}, runs: run.NewHost()}
}

func (d *deployment) register(cmd *cobra.Command) {
	d.recipe.register(cmd)
	d.place.register(cmd.Flags())
	d.cluster.register(cmd.Flags())
	offlineDelayFlag(cmd, &d.offlineDelay, true)
}

// load compiles the files, for a store and a cluster that are opened only once all have passed.
func (d *deployment) load(ctx context.Context, paths []string) error {
	d.store = servedStore{offline: d.recipe.Offline, recipes: map[string]*recipe{}}
	options := []mesh.Option{mesh.WithStore(&d.store), mesh.WithHost(d.runs)}
	if d.cluster.isWanted() {
		options = append(options, mesh.WithCluster(&d.cluster))
	}
	for _, path := range paths {
		r := new(d.recipe)
		w, h, err := r.bind(ctx, path, &d.place, d.offlineDelay)
		if err != nil {
			return err
		}
		d.closers = append(d.closers, h.close)
		if w.Name() == "." || w.Name() == ".." {
			return failf(exitUsage, "%s is named %q, which cannot stand in a URL; give it another name", r.File, w.Name())
		}
		if first := d.store.recipes[w.Name()]; first != nil {
			return failf(exitUsage, "%s and %s are both named %q; give one another name", first.File, r.File, w.Name())
		}
		pipeline, err := w.Compile(options...)
		if err != nil {
			return err
		}
		d.store.recipes[w.Name()], d.pipelines, d.endpoints = r, append(d.pipelines, pipeline), append(d.endpoints, endpoint(w, pipeline))
	}
	return nil
}

// open returns the server that records the runs of this process, and takes up stored ones.
func (d *deployment) open(ctx context.Context, cfg serve.Config) (*serve.Server, error) {
	stored, err := d.place.create(ctx)
	if err != nil {
		return nil, err
	}
	d.store.Store, d.closers = stored, append(d.closers, func() { _ = stored.Close() })
	if d.cluster.isWanted() {
		if err := d.cluster.open(ctx, stored, strings.TrimSpace(d.store.suffix())); err != nil {
			return nil, err
		}
		d.closers = append(d.closers, func() { _ = d.cluster.Close() })
	}
	cfg.Endpoints, cfg.OnError = d.endpoints, d.complain
	server, err := serve.New(ctx, cfg)
	if err == nil {
		d.closers = append(d.closers, func() { _ = server.Close() })
	}
	return server, err
}

func (d *deployment) close() {
	for _, closer := range slices.Backward(d.closers) {
		closer()
	}
}

// announce takes a format for the names of the workflows.
func (d *deployment) announce(format string) {
	if d.recipe.Offline {
		d.notef(offlineNotice)
	}
	d.notef(format, plain.Line(strings.Join(slices.Sorted(maps.Keys(d.store.recipes)), ", ")))
}

// work goes on until ctx ends or one of beside fails. The runs then finish the calls that they are
// making, and are left to the next process.
func (d *deployment) work(ctx context.Context, beside ...func() error) (err error) {
	failed := make(chan error, len(beside)+1)
	for _, fn := range beside {
		go func() { failed <- fn() }()
	}
	var working sync.WaitGroup
	defer working.Wait()
	shift, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	if d.cluster.isWanted() {
		report := func(id string, err error) { d.complain(fmt.Errorf("run %s: %w", shortID(id), err)) }
		working.Go(func() { failed <- mesh.Worker{Pipelines: d.pipelines, OnError: report}.Run(shift) })
	}
	select {
	case err = <-failed:
	case <-ctx.Done():
		d.notef("Stopping once the calls in flight have ended. The next start goes on with their runs.")
	}
	stop()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastCalls)
	defer cancel()
	d.runs.HandOver()
	if err = errors.Join(err, d.runs.Drain(ctx)); err != nil {
		return failf(exitFailed, "%w", err)
	}
	return nil
}
