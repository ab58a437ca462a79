package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/run"
)

const (
	// touchRun changes nothing. It tells a run that is missing from one that is busy.
	touchRun  = `UPDATE agentmesh_runs SET error = error WHERE id = $1`
	deleteRun = `DELETE FROM agentmesh_runs WHERE id = $1 AND ` + unleased

	prunable       = `status IN ('completed', 'failed', 'cancelled') AND updated < $1 AND ` + unleased
	selectPrunable = `SELECT id FROM agentmesh_runs WHERE ` + prunable
	pruneRun       = `DELETE FROM agentmesh_runs WHERE id = $2 AND ` + prunable

	prunePage = 256
	// pruneWidth deletions share a sync, and leave room for the runs that are working.
	pruneWidth = 8
)

// Delete removes a run with its journal, its documents and its leases. It fails
// with [run.ErrNotFound], or with [run.ErrBusy] while a lease on the run lasts.
func (s *Store) Delete(ctx context.Context, runID string) error {
	p := plan{dialect: s.dialect}
	p.lock(runID)
	p.require(run.ErrNotFound, touchRun, runID)
	p.require(run.ErrBusy, deleteRun, runID)
	p.deleteParts(runID)
	if err := s.writer.write(ctx, p.steps); err != nil {
		return fmt.Errorf("delete run %.80q: %w", runID, err)
	}
	return nil
}

func (p *plan) deleteParts(runID string) {
	p.do(`DELETE FROM agentmesh_entries WHERE run_id = $1`, runID)
	p.do(`DELETE FROM agentmesh_documents WHERE run_id = $1`, runID)
	p.do(`DELETE FROM agentmesh_leases WHERE run_id = $1`, runID)
}

// Prune deletes the runs that ended before a time, except those on which a lease
// lasts. Each run goes in a write of its own, so other work continues meanwhile.
// It returns how many it has deleted, also with an error.
func (s *Store) Prune(ctx context.Context, endedBefore time.Time) (int, error) {
	before := ceilMicros(endedBefore)
	var deleted atomic.Int64
	for {
		ids, err := collect(ctx, s, scanID, selectPrunable+limit(prunePage), before)
		if err == nil {
			err = s.prune(ctx, ids, before, &deleted)
		}
		if err != nil {
			return int(deleted.Load()), fmt.Errorf("prune runs: %w", err)
		}
		if len(ids) < prunePage {
			return int(deleted.Load()), nil
		}
	}
}

func (s *Store) prune(ctx context.Context, ids []string, before int64, deleted *atomic.Int64) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(pruneWidth)
	for _, id := range ids {
		group.Go(func() error {
			p := plan{dialect: s.dialect}
			p.lock(id)
			p.require(run.ErrBusy, pruneRun, before, id)
			p.deleteParts(id)
			err := s.writer.write(ctx, p.steps)
			if errors.Is(err, run.ErrBusy) {
				return nil // resumed or deleted since it was listed
			}
			if err == nil {
				deleted.Add(1)
			}
			return err
		})
	}
	return group.Wait()
}

func scanID(rows *sql.Rows) (id string, err error) {
	err = rows.Scan(&id)
	return id, err
}
