package main

import (
	"context"
	"errors"
	"time"

	"github.com/agentmesh/agentmesh/mesh"
)

var errPlanned = errors.New("planned failure")

func failing(_ context.Context, n int) (int, error) { return n + 1, errPlanned }

// retries has each node of a chain fail once. It waits as briefly as a policy allows.
func retries(f *fixture, via way, nodes int) (operation, error) {
	failed := false
	flaky := mesh.NodeFunc[int](func(ctx context.Context, n int) (int, error) {
		if failed = !failed; failed {
			return failing(ctx, n)
		}
		return increment(ctx, n)
	})
	return countingVia(f, via, nodes, repeated(nodes, flaky,
		mesh.WithNodeDefaults(mesh.Timeout(time.Minute), mesh.Retry(mesh.RetryConfig{InitialDelay: time.Nanosecond}))))
}

// tolerating runs a graph that should count to want, and be carried past that many failures.
func tolerating(f *fixture, via way, want, failures int, declare func(*mesh.Graph[int])) (operation, error) {
	p, err := pipelineVia(f, via, declare)
	return func(ctx context.Context) error {
		res, err := p.Run(ctx, 0)
		return expect(len(res.Failures), failures, expect(res.State, want, err))
	}, err
}

// failures runs a chain of which every node fails or is skipped.
func failures(mode mesh.ErrorMode) waySetup {
	return func(f *fixture, via way, nodes int) (operation, error) {
		return tolerating(f, via, 0, nodes, repeated(nodes, mesh.NodeFunc[int](failing), mesh.WithNodeDefaults(mesh.OnError(mode))))
	}
}

func fallbacks(f *fixture, via way, nodes int) (operation, error) {
	return tolerating(f, via, nodes, nodes, func(g *mesh.Graph[int]) {
		inRow(g, chain{nodes}.names(), func(name string) {
			g.AddFunc(name, failing, mesh.FallbackTo(name+"-spare"))
			g.AddRecovery(name+"-spare", mesh.NodeFunc[int](increment))
		})
	})
}

// undos fails at the end of a chain, all of which is then undone, latest first.
func undos(f *fixture, via way, nodes int) (operation, error) {
	var left int
	p, err := pipelineVia(f, via, func(g *mesh.Graph[int]) {
		inRow(g, append(chain{nodes}.names(), "fail"), func(name string) {
			if name == "fail" {
				g.AddFunc(name, failing)
				return
			}
			g.AddFunc(name, increment)
			g.AddUndo(name, func(_ context.Context, n int) error {
				if n == left {
					left--
				}
				return nil
			})
		})
	})
	return func(ctx context.Context) error {
		left = nodes
		_, err := p.Run(ctx, 0)
		return expect(left, 0, expectError(err, errPlanned))
	}, err
}

// expectError returns nil if err is want, and else an error.
func expectError(err, want error) error {
	switch {
	case err == nil:
		return errors.New("the run succeeded, and should have ended with: " + want.Error())
	case errors.Is(err, want):
		return nil
	}
	return err
}
