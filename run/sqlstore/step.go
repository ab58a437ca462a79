package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"time"
)

// step is one statement of a write.
type step struct {
	statement string
	args      []any
	// refusal, if set, fails the whole write unless the statement changes a row.
	refusal error
}

// writer carries out steps, all of them or none.
type writer interface {
	write(ctx context.Context, steps []step) error
	close() error
}

// plan collects the steps of one write.
type plan struct {
	dialect *dialect
	steps   []step
}

func (p *plan) do(statement string, args ...any) { p.require(nil, statement, args...) }

func (p *plan) require(refusal error, statement string, args ...any) {
	p.steps = append(p.steps, step{p.dialect.fill(statement), p.dialect.bind(args), refusal})
}

// lock keeps the journal in the order of commits, and a deletion apart from the
// acquiring of a lease.
func (p *plan) lock(runID string) {
	if p.dialect.lockRun != "" {
		p.do(p.dialect.lockRun, int32(crc32.ChecksumIEEE([]byte(runID))))
	}
}

type execFunc func(ctx context.Context, statement string, args ...any) (sql.Result, error)

// apply runs steps one by one, in a transaction that the caller ends.
func apply(ctx context.Context, exec execFunc, steps []step) error {
	for _, s := range steps {
		result, err := exec(ctx, s.statement, s.args...)
		if err != nil {
			return err
		}
		if s.refusal == nil {
			continue
		}
		changed, err := result.RowsAffected()
		if err != nil {
			return err
		}
		if changed == 0 {
			return s.refusal
		}
	}
	return nil
}

// grace is how long a write that is under way is awaited after its context has
// ended. Nearly always, that gives the caller the true outcome.
const grace = time.Second

// withGrace returns a context that ends a little after ctx.
func withGrace(ctx context.Context) (context.Context, func()) {
	if ctx.Done() == nil {
		return ctx, func() {}
	}
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })
	return longer, func() { stop(); cancel() }
}

func unknown(cause error) error { return fmt.Errorf("%w: %w", ErrOutcomeUnknown, cause) }
