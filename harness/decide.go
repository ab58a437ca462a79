package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/run"
)

// Why [Decide] refuses a decision.
var (
	ErrDecided = errors.New("it has been decided already")
	ErrExpired = errors.New("it has expired, or its run has ended")
	// ErrUnfit refuses a decision that is not of the kind that its pause takes.
	ErrUnfit = errors.New("the decision cannot be taken")
)

// PauseFilter selects pauses. The zero value selects the open ones of every run.
type PauseFilter struct {
	RunID string
	// All adds those that have been decided, have expired, or whose run has ended.
	All bool
	// After is the last ID of the page before. Limit is 100 by default.
	After string
	Limit int
}

// Pauses lists pauses in the order of their ids. One that has expired is listed as
// open until its run has been resumed and has seen that.
func Pauses(ctx context.Context, store run.Store, f PauseFilter) ([]Pause, error) {
	docs, err := store.Documents(ctx, run.DocumentFilter{Space: journal.PauseSpace, RunID: f.RunID, OnlyOpen: !f.All, After: f.After, Limit: f.Limit})
	pauses := make([]Pause, len(docs))
	for i := 0; i < len(docs) && err == nil; i++ {
		err = json.Unmarshal(docs[i].Data, &pauses[i])
	}
	if err != nil {
		return nil, fmt.Errorf("listing pauses: %w", err)
	}
	return pauses, nil
}

// PauseOf returns one pause, or [run.ErrNotFound].
func PauseOf(ctx context.Context, store run.Store, id string) (Pause, error) {
	p, _, err := readPause(ctx, store, id)
	if err != nil {
		return Pause{}, fmt.Errorf("pause %q: %w", id, err)
	}
	return p, nil
}

// Decide records the decision on a pause, which needs By. Of several decisions, from
// however many processes, one counts and the others fail with [ErrDecided]. It is for
// you to check that By may decide.
//
// The run goes on when it is resumed, as a mesh.Adopter does by itself.
func Decide(ctx context.Context, store run.Store, id string, d Decision) error {
	for {
		err := decide(ctx, store, id, d)
		if err == nil {
			return nil
		}
		if !errors.Is(err, run.ErrConflict) {
			return fmt.Errorf("pause %q: %w", id, err)
		}
	}
}

func decide(ctx context.Context, store run.Store, id string, d Decision) error {
	p, doc, err := readPause(ctx, store, id)
	switch {
	case err != nil:
		return err
	case p.Decision != nil && !p.Decision.Expired:
		return ErrDecided
	case !doc.Open || p.expired():
		return ErrExpired
	case run.ID(ctx) == p.RunID:
		return errors.New("a run cannot decide its own pause")
	}
	if err := p.check(d); err != nil {
		return fmt.Errorf("%w: %w", ErrUnfit, err)
	}
	d.At, d.Expired, p.Decision = time.Now(), false, &d
	if doc, err = p.document(doc.Version + 1); err != nil {
		return err
	}
	return store.Commit(ctx, run.Batch{Documents: []run.Document{doc}})
}

func (p *Pause) check(d Decision) error {
	switch {
	case d.By == "":
		return errors.New("a decision needs By, to say who made it")
	case d.Later:
		return errors.New("a decision that is left for later decides nothing")
	case d.Answer == nil && d.Approved && p.Kind == PauseQuestion:
		return errors.New("a question needs an Answer")
	case d.Answer == nil:
		return nil
	case p.Kind == PauseApproval:
		return errors.New("an approval takes no Answer")
	case p.Kind == PauseUnknown && d.Approved:
		return errors.New("a call either took effect, and has an Answer, or is approved to be made again")
	case !json.Valid(d.Answer):
		return errors.New("the answer is not JSON")
	case p.Schema == nil:
		return nil
	}
	validator, err := schema.Compile(p.Schema)
	if err == nil {
		err = validator.Validate(string(d.Answer))
	}
	if err != nil {
		return fmt.Errorf("the answer does not fit: %w", err)
	}
	return nil
}
