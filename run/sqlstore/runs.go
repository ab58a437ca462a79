package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/run"
)

const (
	selectRuns  = `SELECT id, pipeline, subject, created, updated, status, error, usage FROM `
	newestFirst = ` ORDER BY created DESC, id DESC`
	unleased    = `NOT EXISTS (SELECT 1 FROM agentmesh_leases WHERE run_id = agentmesh_runs.id AND expires > {now})`
	// Few of many paused runs are due, so the search starts at the documents.
	// CROSS JOIN holds SQLite to that order.
	dueRuns = `(SELECT DISTINCT run_id FROM agentmesh_documents WHERE due <= {now}) AS due
		CROSS JOIN agentmesh_runs WHERE id = due.run_id AND `
)

// Run returns one run, or [run.ErrNotFound].
func (s *Store) Run(ctx context.Context, id string) (run.Info, error) {
	found, err := collect(ctx, s, scanRun, selectRuns+`agentmesh_runs WHERE id = $1`, id)
	if err == nil && len(found) == 0 {
		err = run.ErrNotFound
	}
	if err != nil {
		return run.Info{}, fmt.Errorf("run %.80q: %w", id, err)
	}
	return found[0], nil
}

// Runs lists the runs that f selects, the newest first.
func (s *Store) Runs(ctx context.Context, f run.Filter) ([]run.Info, error) {
	query, args := runsQuery(f)
	if query == "" {
		return nil, nil
	}
	found, err := collect(ctx, s, scanRun, query, args...)
	if err != nil {
		return nil, fmt.Errorf("list runs: %w", err)
	}
	return found, nil
}

// runsQuery reads a page for each status and merges them. That way each part is
// one range of an index, whichever filters are combined. It returns no query if
// no run can match.
func runsQuery(f run.Filter) (string, params) {
	where, args := runConditions(f)
	var parts []string
	for _, status := range statuses {
		if len(f.Statuses) > 0 && !slices.Contains(f.Statuses, status) || f.Due && status.Ended() {
			continue
		}
		from := `agentmesh_runs WHERE `
		if f.Due && status == run.Paused {
			from = dueRuns
		}
		parts = append(parts, fmt.Sprintf(`SELECT * FROM (%s status = '%s' %s) AS %[2]s`,
			selectRuns+from, status, where+newestFirst+limit(f.Limit)))
	}
	if len(parts) == 0 {
		return "", nil
	}
	return strings.Join(parts, " UNION ALL ") + newestFirst + limit(f.Limit), args
}

func runConditions(f run.Filter) (where string, args params) {
	pipeline := `pipeline`
	if f.Subject != "" {
		// The second condition admits the partial index.
		where += ` AND subject = ` + args.add(f.Subject) + ` AND subject <> ''`
		// A subject has fewer runs than a pipeline, whose index this rules out.
		pipeline = `pipeline || ''`
	}
	if prefix := f.SubjectPrefix; prefix != "" {
		where += ` AND subject >= ` + args.add(prefix) + ` AND subject <> ''`
		// No subject is long enough to sort after this and still have the prefix.
		where += ` AND subject <= ` + args.add(prefix+strings.Repeat("\xff", maxName))
	}
	if f.Pipeline != "" {
		where += ` AND ` + pipeline + ` = ` + args.add(f.Pipeline)
	}
	if !f.CreatedAfter.IsZero() {
		where += ` AND created > ` + args.add(f.CreatedAfter.UnixMicro())
	}
	if !f.CreatedBefore.IsZero() {
		where += ` AND created < ` + args.add(ceilMicros(f.CreatedBefore))
	}
	if f.After != nil {
		where += ` AND (created, id) < (` + args.add(f.After.Created.UnixMicro()) + `, ` + args.add(f.After.ID) + `)`
	}
	if f.Due {
		where += ` AND ` + unleased
	}
	return where, args
}

func scanRun(rows *sql.Rows) (info run.Info, err error) {
	var (
		created, updated int64
		usage            []byte
	)
	err = rows.Scan(&info.ID, &info.Pipeline, &info.Subject, &created, &updated, &info.Status, &info.Error, &usage)
	if err != nil {
		return info, err
	}
	info.Created, info.Updated = timeOf(created), timeOf(updated)
	info.Usage, err = decodeUsage(usage)
	return info, err
}

// Entries returns what follows a position in a run's journal, in the order in which it
// was committed. That of a run which is not stored is empty.
func (s *Store) Entries(ctx context.Context, runID string, after int64) ([]run.Entry, error) {
	found, err := collect(ctx, s, scanEntry,
		`SELECT seq, key, parent, kind, at, data FROM agentmesh_entries WHERE run_id = $1 AND seq > $2 ORDER BY seq`, runID, after)
	if err != nil {
		return nil, fmt.Errorf("journal of run %.80q: %w", runID, err)
	}
	return found, nil
}

func scanEntry(rows *sql.Rows) (e run.Entry, err error) {
	var (
		at   int64
		data sql.Null[[]byte]
	)
	err = rows.Scan(&e.Position, &e.Key, &e.Parent, &e.Kind, &at, &data)
	e.At = timeOf(at)
	if data.Valid {
		e.Data = notNil(data.V)
	}
	return e, err
}
