package sqlstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/run"
)

const (
	createRun = `INSERT INTO agentmesh_runs (id, pipeline, subject, status, error, usage, created, updated)
		VALUES ($1, $2, $3, $4, $5, $6, {now}, {now}) ON CONFLICT DO NOTHING`
	updateRun = `UPDATE agentmesh_runs SET status = $2, error = $3, usage = $4, updated = {now} WHERE id = $1`
	addEntry  = `INSERT INTO agentmesh_entries (run_id, key, parent, kind, at, data)
		SELECT id, $2, $3, $4, $5, $6 FROM agentmesh_runs WHERE id = $1`

	// Its own token is let in, so that an acquiring of unknown outcome can be repeated.
	acquireLease = `INSERT INTO agentmesh_leases AS held (run_id, path, token, expires) VALUES ($1, $2, $3, {now} + $4)
		ON CONFLICT (run_id, path) DO UPDATE SET token = excluded.token, expires = excluded.expires
		WHERE held.expires <= {now} OR held.token = excluded.token`
	renewLease   = `UPDATE agentmesh_leases SET expires = {now} + $4 WHERE run_id = $1 AND path = $2 AND token = $3`
	releaseLease = `DELETE FROM agentmesh_leases WHERE run_id = $1 AND path = $2 AND token = $3`

	createDocument = `INSERT INTO agentmesh_documents (space, key, version, run_id, open, due, data)
		VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`
	updateDocument = `UPDATE agentmesh_documents SET version = $3, run_id = $4, open = $5, due = $6, data = $7
		WHERE space = $1 AND key = $2 AND version + 1 = $3`
	deleteDocument = `DELETE FROM agentmesh_documents WHERE space = $1 AND key = $2`
)

// Commit writes all of b or none of it, as [run.Store] describes. If ctx ends
// while the database is at work, Commit waits up to a second more for the
// outcome, and then fails with [ErrOutcomeUnknown].
func (s *Store) Commit(ctx context.Context, b run.Batch) error {
	err := s.commit(ctx, b)
	switch {
	case err == nil:
		return nil
	case b.Lease.RunID == "":
		return fmt.Errorf("commit: %w", err)
	}
	return fmt.Errorf("commit to run %.80q: %w", b.Lease.RunID, err)
}

func (s *Store) commit(ctx context.Context, b run.Batch) error {
	if err := cmp.Or(ctx.Err(), check(b)); err != nil {
		return err
	}
	p := plan{s.dialect, make([]step, 0, 4+len(b.Entries)+len(b.Documents))}
	if fenced(b) {
		p.run(b)
	}
	// With one order for all, two batches cannot each wait for the other's document.
	for _, doc := range slices.SortedStableFunc(slices.Values(b.Documents), func(a, b run.Document) int {
		return cmp.Or(cmp.Compare(a.Space, b.Space), cmp.Compare(a.Key, b.Key))
	}) {
		p.document(doc)
	}
	return s.writer.write(ctx, p.steps)
}

// fenced reports whether b has a lease or needs one.
func fenced(b run.Batch) bool {
	return b.Lease != run.Lease{} || b.Acquire || b.Release || b.Create != nil || b.Progress != nil || len(b.Entries) > 0
}

// run adds the steps that concern the lease's run. Their order decides which
// refusal is reported when there are several.
func (p *plan) run(b run.Batch) {
	l := b.Lease
	p.lock(l.RunID)
	switch {
	case b.Acquire:
	case b.Release:
		p.require(run.ErrLeaseLost, releaseLease, l.RunID, l.Path, l.Token)
	default:
		p.require(run.ErrLeaseLost, renewLease, l.RunID, l.Path, l.Token, l.TTL.Microseconds())
	}
	if c := b.Create; c != nil {
		p.require(run.ErrExists, createRun, l.RunID, c.Pipeline, c.Subject, c.Status, shorten(c.Error), encodeUsage(c.Usage))
	}
	if b.Acquire {
		p.require(run.ErrBusy, acquireLease, l.RunID, l.Path, l.Token, l.TTL.Microseconds())
		if b.Release {
			p.do(releaseLease, l.RunID, l.Path, l.Token)
		}
	}
	if to := b.Progress; to != nil {
		p.require(run.ErrNotFound, updateRun, l.RunID, to.Status, shorten(to.Error), encodeUsage(to.Usage))
	}
	for _, e := range b.Entries {
		p.require(run.ErrNotFound, addEntry, l.RunID, e.Key, e.Parent, e.Kind, e.At.UnixMicro(), e.Data)
	}
}

// document writes d. A deletion is written first too, as that checks its version.
func (p *plan) document(d run.Document) {
	statement := updateDocument
	if d.Version == 1 {
		statement = createDocument
	}
	var runID, due any
	if d.RunID != "" {
		runID = d.RunID
	}
	if !d.Due.IsZero() {
		due = d.Due.UnixMicro()
	}
	p.require(conflictError{d.Space, d.Key}, statement, d.Space, d.Key, d.Version, runID, d.Open, due, notNil(d.Data))
	if d.Data == nil {
		p.do(deleteDocument, d.Space, d.Key)
	}
}

// conflictError says which of a batch's documents was refused.
type conflictError struct{ space, key string }

func (e conflictError) Error() string {
	return fmt.Sprintf("document %q in %q: %v", e.key, e.space, run.ErrConflict)
}

func (conflictError) Unwrap() error { return run.ErrConflict }
