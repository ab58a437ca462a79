package agent

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// conversationPatience is how long a turn waits for others, if its context lets it.
const conversationPatience = 10 * time.Minute

// Conversation names a history in a store. A [Task] that has one is its next turn:
// the agent sees the earlier turns, and this one is added to them. Turns that come
// at once, from any process, go one after another.
type Conversation struct {
	Store run.Store
	ID    string
}

// Messages returns all that has been said, whatever has been trimmed or summarised
// for the model. A conversation that has not begun has none.
func (c Conversation) Messages(ctx context.Context) (messages []model.Message, err error) {
	if err := c.check(); err != nil {
		return nil, err
	}
	turns, err := c.turns(ctx, 1)
	for _, t := range current(turns) {
		messages = append(messages, t.Messages...)
	}
	return messages, c.wrap(err)
}

// Delete waits for the turn that is under way, and removes the whole conversation.
// Its id can then begin a new one.
func (c Conversation) Delete(ctx context.Context) error {
	if err := errors.Join(c.check(), c.checkOutside(ctx)); err != nil {
		return err
	}
	lease, err := c.acquire(ctx, func(error) {})
	if err != nil {
		return c.wrap(err)
	}
	defer lease.Release()
	h, err := c.head(ctx)
	if err != nil || h.version == 0 {
		return c.wrap(err)
	}
	all := []run.Document{{Space: c.space(), Key: turnKey(0), Version: h.version + 1}}
	for n := range h.Turns {
		all = append(all, run.Document{Space: c.space(), Key: turnKey(n + 1), Version: 2})
	}
	return c.wrap(lease.Commit(func() (run.Batch, bool) { return run.Batch{Documents: all, Release: true}, true }))
}

// head is the one document of a conversation that changes. Its JSON, and that of a
// storedTurn, cannot change without a migration.
type head struct {
	// Epoch tells the conversation from one that had its id before.
	Epoch   string `json:"epoch"`
	Session string `json:"session"`
	Turns   int    `json:"turns"`
	// Each way to compact has its own, so that trimming cannot displace a summary.
	Trimmed    window `json:"trimmed,omitzero"`
	Summarized window `json:"summarized,omitzero"`

	version int64
}

// window is the part of a conversation that a model sees: all from one message on.
type window struct {
	Turn    int    `json:"turn"`
	Offset  int    `json:"offset,omitempty"`
	Summary string `json:"summary,omitempty"`
}

// storedTurn never changes, so a journal needs only to count the turns that were seen.
type storedTurn struct {
	Number int `json:"n"`
	// ID recurs if a turn failed, and then went otherwise as its run was resumed.
	ID       string          `json:"id"`
	Model    string          `json:"model,omitempty"`
	Messages []model.Message `json:"messages"`
}

// current leaves out the turns that a later one has taken the place of.
func current(turns []storedTurn) (kept []storedTurn) {
	latest := make(map[string]int, len(turns))
	for _, t := range turns {
		latest[t.ID] = t.Number
	}
	for _, t := range turns {
		if latest[t.ID] == t.Number {
			kept = append(kept, t)
		}
	}
	return kept
}

// space names the documents and the lease. As a digest it fits any store, whatever
// the id holds.
func (c Conversation) space() string {
	return fmt.Sprintf("conversation/%x", sha256.Sum256([]byte(c.ID)))[:45]
}

// turnKey is that of the head for 0.
func turnKey(n int) string { return fmt.Sprintf("%010d", n) }

func (c Conversation) check() error {
	if c.Store == nil || c.ID == "" {
		return errors.New("a conversation needs a Store and an ID")
	}
	return nil
}

// turnOf marks the context of a turn of the conversation with this id.
type turnOf string

func (c Conversation) checkOutside(ctx context.Context) error {
	if ctx.Value(turnOf(c.ID)) != nil {
		return c.wrap(errors.New("this is within one of its own turns, and would wait for itself"))
	}
	return nil
}

func (c Conversation) acquire(ctx context.Context, lost func(error)) (*journal.Lease, error) {
	return journal.Acquire(ctx, c.Store, c.space(), journal.DefaultTTL, conversationPatience, run.Batch{}, lost)
}

// head returns the zero head for a conversation that has not begun.
func (c Conversation) head(ctx context.Context) (h head, err error) {
	h.version, err = journal.ReadDocument(ctx, c.Store, c.space(), turnKey(0), &h)
	return h, err
}

// turns returns the turns from this number on.
func (c Conversation) turns(ctx context.Context, first int) (turns []storedTurn, err error) {
	filter := run.DocumentFilter{Space: c.space(), After: turnKey(max(first-1, 0)), Limit: 500}
	for doc, err := range journal.Documents(ctx, c.Store, filter) {
		if err != nil {
			return nil, err
		}
		var t storedTurn
		if err := json.Unmarshal(doc.Data, &t); err != nil {
			return nil, fmt.Errorf("turn %s: %w", doc.Key, err)
		}
		turns = append(turns, t)
	}
	return turns, nil
}

func (c Conversation) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("conversation %q: %w", c.ID, err)
}
