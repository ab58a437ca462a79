package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

var errDeleted = errors.New("it was deleted while this turn was suspended")

// floor is a job's hold on a conversation, for one turn.
type floor struct {
	Conversation
	lease *journal.Lease
	head  head // as it is now
	seen  outset
	past  []storedTurn // what the turn sees
	// stored is this very turn, if it was stored before its run was resumed.
	stored *storedTurn
}

// outset is what a turn found as it first began. It goes into the journal.
type outset struct {
	ID     string `json:"id"`
	Epoch  string `json:"epoch"`
	Turns  int    `json:"turns"`
	Window window `json:"window,omitzero"`
}

// converse is [job.answer] as a turn of the task's conversation.
func (j *job) converse() (d draft, err error) {
	f := &floor{Conversation: j.task.Conversation}
	if err := errors.Join(f.check(), f.checkOutside(j.scope)); err != nil {
		return d, err
	}
	ctx, cancel := context.WithCancelCause(context.WithValue(j.scope, turnOf(f.ID), true))
	defer cancel(nil)
	outer := j.scope
	if f.lease, err = f.acquire(ctx, func(err error) { cancel(f.failed(outer, err)) }); err != nil {
		return d, cmp.Or(ctxerr.Of(ctx), f.failed(outer, err))
	}
	defer f.lease.Release()
	if err = f.open(ctx, j); err != nil {
		return d, err
	}
	if j.scope, err = engine.Begin(ctx, engine.Group, "", engine.Options{}); err == nil {
		d, err = j.answer()
		err = j.scope.Conclude(err)
	}
	j.scope = outer
	if journal.From(ctx) != nil && engine.Suspends(ctx, err) {
		return d, err // the replay will come by here again
	}
	if lost := f.close(j, err == nil); lost != nil {
		return draft{}, errors.Join(f.failed(outer, lost), err)
	}
	return d, err
}

// failed makes of a store's failure what leaves a durable run to be resumed.
func (f *floor) failed(ctx context.Context, err error) error {
	if err = f.wrap(err); journal.From(ctx) != nil {
		return journal.Suspend(err)
	}
	return err
}

// open puts the earlier turns into the job's history.
func (f *floor) open(ctx context.Context, j *job) (err error) {
	if f.head, err = f.Conversation.head(ctx); err != nil {
		return cmp.Or(ctxerr.Of(ctx), f.failed(ctx, err))
	}
	f.seen, err = journal.Memo(ctx, "conversation", [3]string{f.ID, j.name, j.task.Description}, func(context.Context) (outset, error) {
		if f.head.version == 0 {
			f.head.Epoch, f.head.Session = run.NewID(), cmp.Or(j.task.SessionID, run.NewID())
			if err := f.commit(nil, false); err != nil {
				return outset{}, f.failed(ctx, err)
			}
		}
		seen := outset{ID: run.NewID(), Epoch: f.head.Epoch, Turns: f.head.Turns}
		if j.compactor != nil {
			seen.Window = *f.head.windowOf(j.cfg.Compact)
		}
		return seen, nil
	})
	if err != nil {
		return err
	}
	if f.seen.Epoch != f.head.Epoch {
		return f.wrap(errDeleted)
	}
	turns, err := f.turns(ctx, f.seen.Window.Turn)
	if err != nil {
		return cmp.Or(ctxerr.Of(ctx), f.failed(ctx, err))
	}
	for _, t := range turns {
		if t.Number <= f.seen.Turns {
			f.past = append(f.past, t)
		} else if t.ID == f.seen.ID {
			f.stored = &t
		}
	}
	f.past = current(f.past)

	var earlier []model.Message
	for _, t := range f.past {
		earlier = append(earlier, t.Messages[f.skipped(t):]...)
	}
	j.history = slices.Insert(j.history, j.first, earlier...)
	j.first += len(earlier)
	j.floor, j.req.SessionID = f, f.head.Session
	if c := j.compactor; c != nil {
		c.task, c.summary = c.task+len(earlier), f.seen.Window.Summary
	}
	return nil
}

// skipped counts the messages of t that are before the window.
func (f *floor) skipped(t storedTurn) int {
	if t.Number == f.seen.Window.Turn {
		return f.seen.Window.Offset
	}
	return 0
}

// heardOthers reports whether another model than this one spoke in the earlier turns.
func (f *floor) heardOthers(modelID string) bool {
	return f != nil && slices.ContainsFunc(f.past, func(t storedTurn) bool { return t.Model != modelID })
}

// close stores the turn. One that failed is kept only if it called tools, which the
// next turn must know of; otherwise it can simply be asked again.
func (f *floor) close(j *job, answered bool) error {
	turn := &storedTurn{Number: f.head.Turns + 1, ID: f.seen.ID, Model: j.req.Model, Messages: j.history[j.first:]}
	calledTools := slices.ContainsFunc(turn.Messages, func(m model.Message) bool { return m.Role == model.RoleTool })
	if !answered && !calledTools || f.stored != nil && journal.DigestOf(f.stored.Messages) == journal.DigestOf(turn.Messages) {
		turn = nil
	}
	moved := false
	// A summary does not cover the turns that came while this one was suspended.
	if c := j.compactor; c != nil && c.cut > len(j.system) && f.head.Turns == f.seen.Turns {
		cut := c.cut
		if turn == nil || !c.summarize {
			cut = min(cut, j.first) // a trimmed history begins with a user's message
		}
		// Nor may it speak of a turn that is not kept.
		if moved = cut == c.cut || !c.summarize; moved {
			*f.head.windowOf(c.Compaction) = f.windowAt(cut-len(j.system), c.summary)
		}
	}
	if turn == nil && !moved {
		return nil
	}
	return f.commit(turn, true)
}

// windowAt returns the window that leaves out so many more messages.
func (f *floor) windowAt(dropped int, summary string) window {
	for _, t := range f.past {
		if dropped += f.skipped(t); dropped < len(t.Messages) {
			return window{t.Number, dropped, summary}
		}
		dropped -= len(t.Messages)
	}
	return window{f.head.Turns + 1, dropped, summary}
}

func (h *head) windowOf(c Compaction) *window {
	if c.summarize {
		return &h.Summarized
	}
	return &h.Trimmed
}

// commit writes the head, with a new turn if there is one.
func (f *floor) commit(turn *storedTurn, release bool) error {
	b := run.Batch{Release: release}
	if turn != nil {
		data, err := json.Marshal(turn)
		if err != nil {
			return err
		}
		f.head.Turns = turn.Number
		b.Documents = append(b.Documents, run.Document{Space: f.space(), Key: turnKey(turn.Number), Version: 1, Data: data})
	}
	data, err := json.Marshal(f.head)
	if err != nil {
		return err
	}
	f.head.version++
	b.Documents = append(b.Documents, run.Document{Space: f.space(), Key: turnKey(0), Version: f.head.version, Data: data})
	return f.lease.Commit(func() (run.Batch, bool) { return b, true })
}
