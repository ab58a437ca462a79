package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// maxGroup bounds the writes in one transaction, and so how long it keeps other
// processes waiting.
const maxGroup = 256

var errClosed = errors.New("the store is closed")

// groupWriter is the one goroutine that writes to an SQLite file. The writes that
// arrive during one sync share the next.
type groupWriter struct {
	db       *sql.DB
	conn     *sql.Conn
	prepared map[string]*sql.Stmt

	// requests has no buffer, so a write that was not received can be given up.
	requests chan request
	closing  chan struct{}
	shut     func() error
}

type request struct {
	steps   []step
	outcome chan error
}

func startWriter(ctx context.Context, db *sql.DB) (*groupWriter, error) {
	// Changing the mode does not wait for other connections, but fails.
	err := retry(ctx, func() error {
		_, err := db.ExecContext(ctx, `PRAGMA journal_mode = wal`)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := sqliteDialect.migrate(ctx, db); err != nil {
		return nil, err
	}
	conn, err := db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	// See begin.
	if _, err := conn.ExecContext(ctx, `PRAGMA busy_timeout = 1`); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	w := &groupWriter{db: db, conn: conn, prepared: map[string]*sql.Stmt{}, requests: make(chan request), closing: make(chan struct{})}
	stopped := make(chan error, 1)
	go func() { stopped <- w.serve() }()
	w.shut = sync.OnceValue(func() error { close(w.closing); return <-stopped })
	return w, nil
}

func (w *groupWriter) close() error { return w.shut() }

func (w *groupWriter) write(ctx context.Context, steps []step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if ctx.Done() != nil {
		detach(steps)
	}
	r := request{steps, make(chan error, 1)}
	select {
	case w.requests <- r:
	case <-ctx.Done():
		return ctx.Err()
	case <-w.closing:
		return errClosed
	}
	patience, done := withGrace(ctx)
	defer done()
	select {
	case err := <-r.outcome:
		return err
	case <-patience.Done():
		return unknown(ctx.Err())
	}
}

// detach gives steps their own copy of the caller's data, which the caller may
// change once it has stopped waiting.
func detach(steps []step) {
	for _, s := range steps {
		for i, arg := range s.args {
			if data, ok := arg.([]byte); ok {
				s.args[i] = slices.Clone(data)
			}
		}
	}
}

func (w *groupWriter) serve() error {
	for {
		select {
		case first := <-w.requests:
			w.transact(first)
		case <-w.closing:
			var err error
			for _, statement := range w.prepared {
				err = errors.Join(err, statement.Close())
			}
			return errors.Join(err, w.conn.Close(), w.db.Close())
		}
	}
}

// transact commits first and the writes that are waiting, and answers them.
func (w *groupWriter) transact(first request) {
	if err := w.begin(); err != nil {
		first.outcome <- err
		return
	}
	group := w.gather(first)
	outcomes := make([]error, len(group))
	var failure error
	for i := 0; i < len(group) && failure == nil; i++ {
		outcomes[i], failure = w.attempt(group[i].steps, len(group) > 1)
	}
	if failure == nil {
		if failure = w.do(`COMMIT`); failure != nil {
			failure = unknown(failure) // a failed sync may have reached the disk
		}
	}
	if failure != nil {
		_ = w.do(`ROLLBACK`) // fails only if SQLite has already done it
	}
	for i, r := range group {
		// A refusal may rest on an earlier write of the group, and falls with it.
		if failure != nil {
			outcomes[i] = failure
		}
		r.outcome <- outcomes[i]
	}
}

// begin takes the file's lock, trying each millisecond. SQLite's own waiting slows
// to ten tries a second, which can miss the gaps between a busy process's
// transactions for long enough to cost a lease.
func (w *groupWriter) begin() error {
	for start := time.Now(); ; {
		err := w.do(`BEGIN IMMEDIATE`)
		if sqliteCode(err)&0xff != sqlite3.SQLITE_BUSY {
			return err
		}
		select {
		case <-w.closing:
			return errClosed
		default:
		}
		if time.Since(start) > busyTimeout {
			return fmt.Errorf("another process has held the file for %v: %w", busyTimeout, err)
		}
	}
}

func (w *groupWriter) gather(first request) []request {
	group := []request{first}
	for len(group) < maxGroup {
		select {
		case r := <-w.requests:
			group = append(group, r)
		default:
			return group
		}
	}
	return group
}

// attempt applies one write. It returns that write's own outcome, and the
// failure that ends the transaction, if any.
func (w *groupWriter) attempt(steps []step, shared bool) (outcome, failure error) {
	if !shared {
		return nil, apply(context.Background(), w.exec, steps)
	}
	if err := w.do(`SAVEPOINT write`); err != nil {
		return nil, err
	}
	outcome = apply(context.Background(), w.exec, steps)
	// After a fault such as a full disk, SQLite may have rolled back everything.
	if outcome != nil && w.do(`ROLLBACK TO write`) != nil {
		return nil, outcome
	}
	return outcome, w.do(`RELEASE write`)
}

func (w *groupWriter) do(statement string) error {
	_, err := w.exec(context.Background(), statement)
	return err
}

func (w *groupWriter) exec(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	prepared, ok := w.prepared[statement]
	if !ok {
		var err error
		if prepared, err = w.conn.PrepareContext(ctx, statement); err != nil {
			return nil, err
		}
		w.prepared[statement] = prepared
	}
	return prepared.ExecContext(ctx, args...)
}
