package mesh

import (
	"context"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
)

// Distributed makes a node, or each item of a [Map], a part that any worker of the run's
// [Cluster] may do. Mark the node of an inner pipeline so to send all of that. With no cluster
// it changes nothing.
//
// A worker comes to a part as a resume would: the unfinished nodes around it run there too, up to
// the part, with their calls answered from the journal. A part that cannot be done elsewhere stays
// with the run's own worker, such as one within another part, a tool or an [AroundAttempt] hook.
func Distributed() NodeOption { return func(p *policy) { p.distributed = true } }

func (p *policy) distributes() bool { return p != nil && p.distributed }

// outcome returns what came of the node or item in slot, which is place or one of its items:
// in an earlier process, or just now in another. It returns neither that nor an error if the work
// is to be done here. The place has so many parts, and more says that one is likely to follow this.
func (p *policy) outcome(ctx context.Context, place, slot *journal.Slot, parts int, more bool) (*finished, error) {
	done, err := replay(ctx, slot)
	if done != nil || err != nil || !p.distributes() {
		return done, err
	}
	sends := !frameOf(ctx).holdsResource() && place.CanSend(ctx, parts)
	if slot.KeepWhole(); !sends || ctx.Err() != nil {
		return nil, nil
	}
	back, err := slot.Send(ctx, place, more)
	if err != nil {
		return nil, err
	}
	frameOf(ctx).inherit(slot, back.From)
	scope, failed := engine.From(ctx), back.Err.Err()
	if done, err = recorded(ctx, slot); done != nil || err != nil {
		return done, err
	}
	if back.Declined && ctx.Err() == nil {
		return nil, nil
	}
	slot.RecallAll(ctx)
	if ended := ctxerr.Of(ctx); ended != nil {
		slot.Interrupt()
		return nil, scope.Conclude(withLeftovers(ended, failed))
	}
	if failed == nil || isSignal(failed) {
		slot.Interrupt()
	}
	if failed == nil { // it was called back
		return nil, scope.HandedOver()
	}
	return nil, scope.Conclude(failed)
}

// mustStay returns the signal that leaves a part to the run's owner, if that could not find u by its
// name: the pipeline was compiled after start-up, or shares the name. It takes a nil u.
func (u *undoer) mustStay(ctx context.Context, slot *journal.Slot) error {
	g, visiting := ctx.Value(guestKey{}).(*guest)
	if u == nil || !visiting || slot.IsGuest() || u == undoerOf(u.pipeline) && u.serial <= g.undoers {
		return nil
	}
	return engine.Raise(ctx, journal.ErrElsewhere)
}
