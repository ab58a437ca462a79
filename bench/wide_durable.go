package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

// journaledRuns starts many durable runs of a chain of 3 at once, in the database
// that newDatabase makes.
func journaledRuns(newDatabase func(*fixture) (dsn string, err error)) sizedSetup {
	return func(f *fixture, runs int) (operation, error) {
		dsn, err := newDatabase(f)
		if err != nil {
			return nil, err
		}
		store, err := openStore(f, dsn)
		if err != nil {
			return nil, err
		}
		short := chain{nodes: 3}
		pipeline, err := meshChain(short.names(), mesh.WithStore(store))
		if err != nil {
			return nil, err
		}
		return crowd{Runs: runs}.atOnce(counting(pipeline, short.nodes)), journal{short}.checkHistory(f.ctx, pipeline)
	}
}

// resumePaused resumes a long chain whose last node asks a question. Nobody
// answers, so each resume replays the whole journal, comes to the question and
// pauses again, which leaves the run as it was for the next.
func resumePaused(f *fixture, steps int) (operation, error) {
	const id = "paused"
	var stepped, asked int
	g := mesh.NewGraph[int]()
	last := mesh.Start
	for _, name := range (chain{steps}).names() {
		g.AddFunc(name, func(_ context.Context, n int) (int, error) {
			stepped++
			return n + 1, nil
		})
		g.AddEdge(last, name)
		last = name
	}
	g.AddFunc("ask", func(ctx context.Context, n int) (int, error) {
		if err := expect(n, steps, nil); err != nil {
			return n, err
		}
		asked++
		return harness.Ask[int](ctx, "How many?", time.Hour)
	})
	g.AddEdge(last, "ask")
	g.AddEdge("ask", mesh.End)

	path, err := databasePath(f)
	if err != nil {
		return nil, err
	}
	open := func(f *fixture, options ...sqlstore.Option) (*mesh.Pipeline[int], error) {
		store, err := openStore(f, path, options...)
		if err != nil {
			return nil, err
		}
		return g.Compile("long", mesh.WithStore(store))
	}
	// Writing the journal is not part of the work, and need not wait for the disk.
	writing := &fixture{ctx: f.ctx}
	pipeline, err := open(writing, sqlstore.WithoutSync())
	if err == nil {
		_, err = pipeline.Run(f.ctx, 0, mesh.WithRunID(id))
		err = expectPause(err)
	}
	writing.close()
	if err != nil {
		return nil, err
	}

	pipeline, err = open(f)
	return func(ctx context.Context) error {
		stepped, asked = 0, 0
		_, err := pipeline.Resume(ctx, id)
		if err = expectPause(err); err == nil && (stepped != 0 || asked != 1) {
			return fmt.Errorf("%d finished nodes ran again, and the question was asked %d times", stepped, asked)
		}
		return err
	}, err
}

func expectPause(err error) error {
	switch {
	case err == nil:
		return errors.New("the run did not pause")
	case errors.Is(err, run.ErrPaused):
		return nil
	}
	return err
}
