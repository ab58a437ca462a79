package main

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
)

// journaledRuns starts many durable runs of a chain of 3 at once, in the database
// that newDatabase makes.
func journaledRuns(newDatabase func(*fixture) (dsn string, err error)) waySetup {
	return func(f *fixture, via way, runs int) (operation, error) {
		dsn, err := newDatabase(f)
		if err != nil {
			return nil, err
		}
		store, err := openStore(f, dsn)
		if err != nil {
			return nil, err
		}
		short := chain{nodes: 3}
		p, err := pipelineVia(f, via, increments(short.nodes, mesh.WithStore(store)))
		if err != nil {
			return nil, err
		}
		return crowd{Runs: runs}.atOnce(func(ctx context.Context) error {
			res, err := p.Run(ctx, 0)
			return expect(res.State, short.nodes, err)
		}), journal{short}.checkHistory(f.ctx, p.Pipeline)
	}
}

// resumePaused resumes a long chain whose last node asks a question. Nobody
// answers, so each resume replays the whole journal, comes to the question and
// pauses again, which leaves the run as it was for the next.
func resumePaused(f *fixture, via way, steps int) (operation, error) {
	const id = "paused"
	var stepped, asked int
	stepOrAsk := mesh.NodeFunc[int](func(ctx context.Context, n int) (int, error) {
		if n < steps {
			stepped++
			return n + 1, nil
		}
		asked++
		return harness.Ask[int](ctx, "How many?", time.Hour)
	})
	path, err := databasePath(f)
	if err != nil {
		return nil, err
	}
	open := func(f *fixture, options ...sqlstore.Option) (reached[int], error) {
		store, err := openStore(f, path, options...)
		if err != nil {
			return reached[int]{}, err
		}
		return pipelineVia(f, via, repeated(steps+1, stepOrAsk, mesh.WithStore(store)))
	}
	// Writing the journal is not part of the work, and need not wait for the disk.
	writing := &fixture{ctx: f.ctx}
	p, err := open(writing, sqlstore.WithoutSync())
	if err == nil {
		_, err = p.Run(f.ctx, 0, mesh.WithRunID(id))
		err = expectError(err, run.ErrPaused)
	}
	writing.close()
	if err != nil {
		return nil, err
	}

	p, err = open(f)
	return func(ctx context.Context) error {
		stepped, asked = 0, 0
		_, err := p.Resume(ctx, id)
		if err = expectError(err, run.ErrPaused); err == nil && (stepped != 0 || asked != 1) {
			return fmt.Errorf("%d finished nodes ran again, and the question was asked %d times", stepped, asked)
		}
		return err
	}, err
}

func durableFork(f *fixture, via way, branches int) (operation, error) {
	store, err := unsyncedStore(f)
	if err != nil {
		return nil, err
	}
	return visiting(f, via, branches, forkTo(branches, mesh.WithStore(store)))
}

func durableMap(f *fixture, via way, size int) (operation, error) {
	store, err := unsyncedStore(f)
	if err != nil {
		return nil, err
	}
	return countingVia(f, via, size, repeated(1, mapping(size, increment), mesh.WithStore(store)))
}

// durableTurns records an agent's model call and a write in each turn.
func durableTurns(f *fixture, via way, pages int) (operation, error) {
	store, err := unsyncedStore(f)
	if err != nil {
		return nil, err
	}
	a, err := agent.New(stepping(reading(pages), 1), agent.Config{Tools: []tool.Tool{pageTool(toolName)}, MaxTurns: pages + 1})
	if err != nil {
		return nil, err
	}
	return countingVia(f, via, pages+1, repeated(1, agentNode(a), mesh.WithStore(store)))
}

// pauses has each item of a map pause for an approval. It lists and approves them
// all, and resumes the run.
func pauses(f *fixture, via way, size int) (operation, error) {
	store, err := unsyncedStore(f)
	if err != nil {
		return nil, err
	}
	var writes atomic.Int64
	write := tool.New(toolName, toolDescription, func(context.Context, pageRequest) (string, error) {
		writes.Add(1)
		return "Done.", nil
	}, tool.WithEffects(tool.Write), touchingItsPage())
	steps := reading(size)
	p, err := pipelineVia(f, via, repeated(1, mapping(size, func(ctx context.Context, i int) (int, error) {
		_, err := harness.CallTool(ctx, write, tool.Call{Arguments: steps[i].arguments})
		return i + 1, err
	}), mesh.WithStore(store)))
	return func(ctx context.Context) error {
		writes.Store(0)
		res, err := p.Run(approvingWrites(ctx), 0)
		if err := expect(writes.Load(), 0, expectError(err, run.ErrPaused)); err != nil {
			return err
		}
		waiting, err := harness.Pauses(ctx, store, harness.PauseFilter{RunID: res.RunID, Limit: size})
		if err := expect(len(waiting), size, err); err != nil {
			return err
		}
		for _, pause := range waiting {
			if err := harness.Decide(ctx, store, pause.ID, harness.Decision{By: "ops", Approved: true}); err != nil {
				return err
			}
		}
		res, err = p.Resume(ctx, res.RunID)
		return expect(writes.Load(), int64(size), expect(res.State, size, err))
	}, err
}

// history reads the state after each step of a finished run.
func history(f *fixture, via way, steps int) (operation, error) {
	store, err := unsyncedStore(f)
	if err != nil {
		return nil, err
	}
	p, err := pipelineVia(f, via, increments(steps, mesh.WithStore(store)))
	if err != nil {
		return nil, err
	}
	res, err := p.Run(f.ctx, 0)
	return func(ctx context.Context) error { return journal{chain{steps}}.readHistory(ctx, p.Pipeline, res.RunID) }, err
}
