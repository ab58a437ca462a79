package mesh

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/beside"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/run"
)

// longestTurn is when a lane gives up its slot after its next part, for the lanes of other runs.
const longestTurn = 10 * time.Second

// doLane does the parts of a lane, for as long as they keep coming and it is this one's turn.
// It returns an error only if a part must come again. What came of the work goes to the run's owner.
func (s *shift) doLane(p Resumable, t Task) error {
	var waitUntil time.Time
	for began := time.Now(); ; {
		if s.stopping.Err() != nil {
			return run.ErrStopped
		}
		ctx, cancel := context.WithCancelCause(s.ctx)
		part, err := journal.Claim(ctx, p.Store(), t.RunID, t.Lane, p.lease(), cancel)
		stays := time.Now().Before(waitUntil)
		if part != nil {
			stays, err = s.doPart(ctx, cancel, p, t.RunID, part, began.Add(longestTurn))
			waitUntil = time.Now().Add(journal.Stay)
		}
		if cancel(nil); err != nil || !stays {
			return err
		}
		time.Sleep(journal.Stay / 16)
	}
}

// doPart reports whether it has told the owner that it stays, which it does before the end of its turn.
func (s *shift) doPart(ctx context.Context, cancel context.CancelCauseFunc, p Resumable, runID string, part *journal.Part, turnEnds time.Time) (stays bool, err error) {
	defer part.Leave()
	handOver, suspend := context.WithCancel(s.stopping)
	defer suspend()
	defer beside.Go(ctx, func(ctx context.Context) { part.Await(ctx, suspend, func() { cancel(errCancelled) }) })()

	g, release := s.guests.call(s.ctx, p, visit{runID, part.Place, part.Owner})
	var back journal.Return
	// Work that has stopped short may have changed the guest's copy of its state or its item.
	defer func() { release(err == nil && part.Item != "" && !back.Declined) }()
	select {
	case <-ctx.Done():
		err = ctxerr.Of(ctx)
	case <-handOver.Done():
		return false, run.ErrStopped
	case <-g.arrived:
		if back.Declined, err = g.place == nil, g.err; !back.Declined {
			err = g.place.do(ctx, handOver, part)
			back.Declined = errors.Is(err, journal.ErrElsewhere)
		}
	}
	if isPassing(ctx, err) {
		return false, err
	}
	if !back.Declined {
		back.Err, back.Stays = portable.Of(err), part.More && time.Now().Before(turnEnds)
	}
	return back.Stays, part.Return(s.ctx, back)
}

// isPassing reports whether err is only the news that this worker cannot go on, where another can.
func isPassing(ctx context.Context, err error) bool {
	return errors.Is(err, run.ErrStopped) || engine.Suspends(ctx, err) && !errors.Is(err, run.ErrPaused) && !isStuck(err)
}

// do works on a part until that ends or stop does, or until handOver ends and its calls have.
func (p *place) do(stop, handOver context.Context, part *journal.Part) error {
	// The replay's context can end where the owner's has not, as when a call beside the map could not be made.
	ctx, cancel := context.WithCancelCause(context.WithValue(context.WithoutCancel(p.ctx), ctxkey.HandOver{}, handOver))
	defer cancel(nil)
	if deadline, ok := p.ctx.Deadline(); ok {
		var free context.CancelFunc
		ctx, free = context.WithDeadline(ctx, deadline)
		defer free()
	}
	hosted := engine.From(p.ctx).Root()
	defer context.AfterFunc(hosted, func() {
		if cause := context.Cause(hosted); errors.Is(cause, run.ErrStopped) {
			cancel(cause)
		}
	})()
	defer context.AfterFunc(stop, func() { cancel(context.Cause(stop)) })()
	scope := engine.From(p.ctx).Apart(ctx)
	slot, err := part.Open(scope, p.slot.Journal())
	if err != nil || slot.Last(journal.KindNode) != nil { // a worker may have been lost after that
		return err
	}
	err = errGoexit
	var working sync.WaitGroup
	working.Go(func() { err = p.work(scope, slot, part.Item) })
	working.Wait()
	if err != nil && engine.Suspends(ctx, err) && !errors.Is(err, run.ErrSuspended) {
		return &run.SuspendedError{Err: cmp.Or(context.Cause(ctx), err)}
	}
	return err
}
