package mesh

import (
	"context"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
)

// lingering is how long a guest waits for more items of its map.
const lingering = 3 * time.Second

// guest is a replay of another process's run, which stops at a distributed node or map. There
// it has the code, the state and the context for the parts that come to this worker.
type guest struct {
	// arrived is closed once place is set, or else err says why it will not be.
	arrived chan struct{}
	place   *place
	err     error
	leaving context.Context
	leave   context.CancelFunc
	// undoers is how many pipelines with undos there were as its worker began.
	undoers int64

	// Guarded by the lock of guests.
	users int
	idle  *time.Timer
}

// place is where a guest has stopped.
type place struct {
	ctx  context.Context
	slot *journal.Slot
	// work does and records the part in slot, which is this item or else the node.
	work func(scope *engine.Scope, slot *journal.Slot, item string) error
}

type guestKey struct{}

// stay is what a guest's replay does at its place. It returns once the guest leaves.
func (p *place) stay() error {
	g := p.ctx.Value(guestKey{}).(*guest)
	g.place = p
	close(g.arrived)
	<-g.leaving.Done()
	return engine.Raise(p.ctx, journal.ErrElsewhere)
}

// visit replays a run as a guest.
func (p *Pipeline[S]) visit(ctx context.Context, id, place string) error {
	info, err := p.store.Run(ctx, id)
	if err != nil {
		return journal.Suspend(err)
	}
	j, err := journal.Visit(ctx, p.store, id, place)
	if err != nil {
		return journal.Suspend(err)
	}
	ctx, release, err := p.readmit(ctx, j, info, byWorker)
	if err != nil {
		return err
	}
	defer release()
	var none S
	_, err = p.conduct(quiet(ctx), none, engine.Options{ID: id, Host: p.host}, func(x *execution[S]) error {
		j.Restore(x.scope)
		return x.openBook(j.Root)
	})
	return err
}

// guests are those of a worker, one for each place for each owner of a run.
type guests struct {
	undoers int64

	mu     sync.Mutex
	byKey  map[visit]*guest
	replay sync.WaitGroup
}

type visit struct {
	runID, place, owner string
}

// call returns the guest for a part, and release, which says whether it may serve another.
func (all *guests) call(ctx context.Context, p Resumable, at visit) (g *guest, release func(keep bool)) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if g = all.byKey[at]; g == nil {
		if g = all.invite(ctx, p, at); all.byKey == nil {
			all.byKey = map[visit]*guest{}
		}
		all.byKey[at] = g
	}
	g.users++
	g.idle.Stop()
	return g, func(keep bool) {
		all.mu.Lock()
		defer all.mu.Unlock()
		if g.users--; !keep {
			all.forget(at, g)
		}
		switch {
		case g.users > 0:
		case all.byKey[at] == g:
			g.idle.Reset(lingering)
		default:
			g.leave()
		}
	}
}

func (all *guests) invite(ctx context.Context, p Resumable, at visit) *guest {
	leaving, leave := context.WithCancel(context.Background())
	g := &guest{arrived: make(chan struct{}), leaving: leaving, leave: leave, undoers: all.undoers}
	g.idle = time.AfterFunc(lingering, func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if g.users == 0 {
			all.forget(at, g)
			g.leave()
		}
	})
	all.replay.Go(func() {
		err := errGoexit
		defer func() {
			if g.place == nil {
				g.err = err
				close(g.arrived)
			}
		}()
		ctx, cancel := context.WithCancel(context.WithValue(ctx, guestKey{}, g))
		defer cancel()
		defer context.AfterFunc(leaving, cancel)()
		err = p.visit(ctx, at.runID, at.place)
	})
	return g
}

func (all *guests) forget(at visit, g *guest) {
	if all.byKey[at] == g {
		delete(all.byKey, at)
	}
}

// dismiss returns once all have left. No part may be at work.
func (all *guests) dismiss() {
	all.mu.Lock()
	for _, g := range all.byKey {
		g.idle.Stop()
		g.leave()
	}
	all.mu.Unlock()
	all.replay.Wait()
}
