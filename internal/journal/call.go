package journal

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/storable"
)

// Result returns what came of the call in s, and charges the scopes of ctx with
// what it took. It returns nil if no result was recorded.
func (s *Slot) Result(ctx context.Context) (*Outcome, error) {
	if s == nil {
		return nil, nil
	}
	e := s.Last(KindResult)
	if e == nil {
		s.Recall(ctx)
		return nil, nil
	}
	s.RecallAll(ctx)
	outcome, err := e.Decode[Outcome]()
	return &outcome, err
}

// Value decodes the value of a recorded outcome.
func Value[T any](s *Slot, o *Outcome) (value T, err error) {
	if o.Value == nil {
		return value, nil
	}
	return (&Entry{Data: o.Value, Slot: s}).Decode[T]()
}

// Proceed returns why no new work may begin in ctx: something within its scope
// waits for a person, the program is stopping, or it is only a guest.
func Proceed(ctx context.Context) error {
	if From(ctx).IsGuest() {
		return engine.Raise(ctx, ErrElsewhere)
	}
	return engine.From(ctx).Held()
}

// Memo returns what decide returned when the run came by here before, or else
// calls it. It is for the library's own choices, which cost nothing to make again,
// but on which later requests depend. Without a journal it just calls decide.
func Memo[T any](ctx context.Context, what string, about any, decide func(context.Context) (T, error)) (T, error) {
	parent := From(ctx)
	if parent == nil {
		return decide(ctx)
	}
	s := parent.Child(what + "@" + DigestOf(about).String())
	var none T
	if recorded, err := s.Result(ctx); err != nil {
		return none, err
	} else if recorded != nil {
		return Value[T](s, recorded)
	}
	value, err := decide(s.Within(ctx))
	if err != nil {
		return none, err
	}
	encoded, err := json.Marshal(value)
	if err == nil {
		s.Note(KindResult, Outcome{Value: encoded})
	}
	return value, err
}

// Encode returns the JSON of a user's value, which what names in an error.
func Encode[T any](what string, value *T) (json.RawMessage, error) {
	encoded, err := storable.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be stored: %w", what, err)
	}
	return encoded, nil
}
