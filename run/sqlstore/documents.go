package sqlstore

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/agentmesh/agentmesh/run"
)

const selectDocuments = `SELECT space, key, version, coalesce(run_id, ''), open, due, data FROM agentmesh_documents WHERE `

// Document returns one document, or [run.ErrNotFound].
func (s *Store) Document(ctx context.Context, space, key string) (run.Document, error) {
	found, err := collect(ctx, s, scanDocument, selectDocuments+`space = $1 AND key = $2`, space, key)
	if err == nil && len(found) == 0 {
		err = run.ErrNotFound
	}
	if err != nil {
		return run.Document{}, fmt.Errorf("document %.80q in %.80q: %w", key, space, err)
	}
	return found[0], nil
}

// Documents lists the documents that f selects, in the order of their keys' bytes.
func (s *Store) Documents(ctx context.Context, f run.DocumentFilter) ([]run.Document, error) {
	query, args := documentsQuery(f)
	found, err := collect(ctx, s, scanDocument, query, args...)
	if err != nil {
		return nil, fmt.Errorf("list documents in %.80q: %w", f.Space, err)
	}
	return found, nil
}

func documentsQuery(f run.DocumentFilter) (query string, args params) {
	query = selectDocuments + `space = ` + args.add(f.Space)
	switch {
	case f.RunID != "" && f.OnlyOpen:
		// Put this way, it rules out the index of all that are open.
		query += ` AND run_id = ` + args.add(f.RunID) + ` AND coalesce(open, false)`
	case f.RunID != "":
		query += ` AND run_id = ` + args.add(f.RunID)
	case f.OnlyOpen:
		// SQLite needs the one form to admit the partial index, and the other to prefer it.
		query += ` AND open AND open = ` + args.add(true)
	}
	if f.After != "" {
		query += ` AND key > ` + args.add(f.After)
	}
	return query + ` ORDER BY key` + limit(f.Limit), args
}

func scanDocument(rows *sql.Rows) (d run.Document, err error) {
	var due sql.NullInt64
	err = rows.Scan(&d.Space, &d.Key, &d.Version, &d.RunID, &d.Open, &due, &d.Data)
	d.Data = notNil(d.Data)
	if due.Valid {
		d.Due = timeOf(due.Int64)
	}
	return d, err
}
