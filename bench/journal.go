package main

import (
	"context"
	"database/sql"
	"errors"
	"strconv"

	_ "modernc.org/sqlite" // the driver of sqlstore

	"github.com/agentmesh/agentmesh/mesh"
)

// journal runs a chain that is durable after each node. The files are in TMPDIR;
// if that is in memory, a sync is free and the row compares CPU alone.
type journal struct{ chain chain }

func (j journal) entries() []entry {
	return []entry{{"agentmesh", j.agentmesh}, {"inserts", j.inserts}}
}

func (j journal) agentmesh(f *fixture) (operation, error) {
	path, err := databasePath(f)
	if err != nil {
		return nil, err
	}
	store, err := openStore(f, path)
	if err != nil {
		return nil, err
	}
	pipeline, err := meshChain(j.chain.names(), mesh.WithStore(store))
	if err != nil {
		return nil, err
	}
	return counting(pipeline, j.chain.nodes), j.checkHistory(f.ctx, pipeline)
}

// checkHistory proves once that a run stores every step. Reading them back is
// not part of the work.
func (j journal) checkHistory(ctx context.Context, pipeline *mesh.Pipeline[int]) error {
	res, err := pipeline.Run(ctx, 0)
	if err != nil {
		return err
	}
	return j.readHistory(ctx, pipeline, res.RunID)
}

func (j journal) readHistory(ctx context.Context, pipeline *mesh.Pipeline[int], id string) error {
	steps := 0
	for step, err := range pipeline.History(ctx, id) {
		if err := expect(step.State, steps, err); err != nil {
			return err
		}
		steps++
	}
	return expect(steps, j.chain.nodes+1, nil)
}

// inserts is the floor: a prepared insert for each node, each its own commit. It
// does less: it has no record of the run, no lease to check and no index.
func (j journal) inserts(f *fixture) (operation, error) {
	path, err := databasePath(f)
	if err != nil {
		return nil, err
	}
	// These are the defaults of sqlstore.
	db, err := sql.Open("sqlite", path+"?_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=fullfsync(on)")
	if err != nil {
		return nil, err
	}
	f.onClose(db.Close)
	db.SetMaxOpenConns(1)

	var mode string
	err = db.QueryRow(`SELECT journal_mode || ' ' || synchronous FROM pragma_journal_mode, pragma_synchronous`).Scan(&mode)
	if err := expect(mode, "wal 2", err); err != nil {
		return nil, err
	}
	_, createErr := db.Exec(`CREATE TABLE steps (id INTEGER PRIMARY KEY, node TEXT, state TEXT)`)
	insert, err := db.Prepare(`INSERT INTO steps (node, state) VALUES (?, ?)`)
	names := j.chain.names()
	// With no context, the driver does not have to watch one.
	return func(context.Context) error {
		for i, name := range names {
			res, err := insert.Exec(name, strconv.Itoa(i+1))
			if err != nil {
				return err
			}
			if rows, err := res.RowsAffected(); rows != 1 || err != nil {
				return expect(rows, 1, err)
			}
		}
		return nil
	}, errors.Join(createErr, err)
}
