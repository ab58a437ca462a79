package journal

import (
	"context"
	"strconv"
	"time"

	"github.com/agentmesh/agentmesh/internal/beside"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
)

// Stay is how long a worker waits for the next part of its lane. It outlasts an owner's slowest poll.
const Stay = 300 * time.Millisecond

// claimed is the version of an offer that its first worker has taken.
const claimed = 2

// A lane that has a part out is dispatched anew after a time that doubles, in case the cluster has lost it.
const (
	firstRedispatch   = 30 * time.Second
	longestRedispatch = 10 * time.Minute
)

// lane has the parts of one place out one after another. It is what the cluster dispatches, since that
// costs more than all else about a part: the worker that has done one takes the next from the store.
type lane struct {
	// id begins those of its parts.
	id    string
	parts int
	// staffed says that a worker has stayed for the next.
	staffed bool
}

func (s *Slot) takeLane() *lane {
	j := s.journal
	j.mu.Lock()
	defer j.mu.Unlock()
	if last := len(s.idle) - 1; last >= 0 {
		l := s.idle[last]
		s.idle = s.idle[:last]
		return l
	}
	s.lanes++
	return &lane{id: DigestOf(j.tenure(), s.key, s.lanes).String()}
}

func (s *Slot) leaveLane(l *lane, back Return) {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	l.staffed, s.idle, s.declined = back.Stays, append(s.idle, l), s.declined || back.Declined
}

func (l *lane) nextPart() (id string) {
	l.parts++
	return l.id + "." + strconv.Itoa(l.parts)
}

// keepDispatching sees to it that some worker takes the part, until ctx ends or stop is called.
func (l *lane) keepDispatching(ctx context.Context, j *Journal, part string) (stop func()) {
	return beside.Go(ctx, func(ctx context.Context) {
		taken := false
		if l.staffed && ctxerr.Sleep(ctx, Stay) == nil {
			offer, err := LookUp(ctx, j.Store, partSpace, part)
			taken = err == nil && offer.Version != claimed-1
		}
		for pause := firstRedispatch; ctx.Err() == nil; pause, taken = min(2*pause, longestRedispatch), false {
			if !taken {
				Insist(ctx, func(ctx context.Context) error { return j.Dispatch(ctx, l.id) })
			}
			_ = ctxerr.Sleep(ctx, pause)
		}
	})
}

// Insist calls dispatch each second until that succeeds or ctx ends.
func Insist(ctx context.Context, dispatch func(context.Context) error) {
	for dispatch(ctx) != nil {
		if ctxerr.Sleep(ctx, time.Second) != nil {
			return
		}
	}
}
