package sqlstore

import (
	"context"
	"database/sql"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// maxPipelined is what a socket takes at once. Of more, a process that freezes
	// may have sent only a part, and the server would await the rest with its
	// locks held and no timeout.
	maxPipelined = 16 << 10

	divisionByZero   = "22012"
	deadlockDetected = "40P01"
)

// pipelineWriter writes to PostgreSQL, which shares syncs by itself.
type pipelineWriter struct{ db *sql.DB }

// close has nothing to do, since the connections are those of the store.
func (pipelineWriter) close() error { return nil }

func (w pipelineWriter) write(ctx context.Context, steps []step) error {
	conn, err := w.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	patience, done := withGrace(ctx)
	defer done()
	send := inOneTrip
	if size(steps) > maxPipelined {
		send = stepByStep
	}
	for {
		err := send(patience, conn, steps)
		if ctx.Err() != nil && errors.Is(err, context.Canceled) && !errors.Is(err, ctx.Err()) {
			return errors.Join(err, ctx.Err()) // patience is only ever cancelled, also after a deadline
		}
		// A deletion takes its run's documents in no order, so it can deadlock with
		// a commit. The server then rolls one of them back.
		if code(err) != deadlockDetected {
			return err
		}
	}
}

// inOneTrip sends all steps at once, as one implicit transaction. No lock is
// held while the server waits for this process.
func inOneTrip(ctx context.Context, conn *sql.Conn, steps []step) error {
	var batch pgx.Batch
	for _, s := range steps {
		statement := s.statement
		if s.refusal != nil {
			// Only an error keeps the server from going on to commit, and plain SQL
			// has no other way to raise one.
			statement = `WITH changed AS (` + statement + ` RETURNING 1) SELECT 1 / count(*) AS agentmesh_refusal FROM changed`
		}
		batch.Queue(statement, s.args...)
	}
	return conn.Raw(func(driverConn any) error {
		results := driverConn.(*stdlib.Conn).Conn().SendBatch(ctx, &batch)
		for _, s := range steps {
			if _, err := results.Exec(); err != nil {
				_ = results.Close() // the same error again
				if s.refusal != nil && code(err) == divisionByZero {
					return s.refusal
				}
				return verdict(err)
			}
		}
		return verdict(results.Close())
	})
}

// stepByStep uses a transaction that the server ends if this process falls silent.
func stepByStep(ctx context.Context, conn *sql.Conn, steps []step) error {
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := apply(ctx, tx.ExecContext, steps); err != nil {
		_ = tx.Rollback() // or else the connection is gone, and the transaction with it
		return err
	}
	return verdict(tx.Commit())
}

// verdict marks an error after which the server may have committed.
func verdict(err error) error {
	if err == nil {
		return nil
	}
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok && answer.SeverityUnlocalized == "ERROR" {
		return err
	}
	return unknown(err)
}

func code(err error) string {
	if answer, ok := errors.AsType[*pgconn.PgError](err); ok {
		return answer.Code
	}
	return ""
}

// size is roughly how many bytes steps take on the wire.
func size(steps []step) int {
	const framing = 200
	total := 0
	for _, s := range steps {
		total += framing
		for _, arg := range s.args {
			if data, ok := arg.([]byte); ok {
				total += len(data)
			}
		}
	}
	return total
}
