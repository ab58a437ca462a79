package mesh

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/agentmesh/agentmesh/internal/delta"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/run"
)

// smallState is the size up to which a state is stored whole.
const smallState = 256

// snapshot is the JSON of a state, and the key of the slot that stores it.
type snapshot struct {
	key  string
	text []byte
}

// storedState is a state, whole or as the changes to the one stored in the slot Base.
// So a run's storage grows with what its nodes write, and not with their number
// times the size of the state.
type storedState struct {
	Whole json.RawMessage `json:"state,omitempty"`
	Base  string          `json:"base,omitempty"`
	Delta []delta.Op      `json:"delta,omitempty"`
}

// save returns the form in which to store state in slot. With no base, that is whole.
func save[S any](slot *journal.Slot, base *snapshot, state *S) (*snapshot, storedState, error) {
	text, err := journal.Encode("the state", state)
	if err != nil || base == nil || len(text) <= smallState {
		return &snapshot{slot.Key(), text}, storedState{Whole: text}, err
	}
	return &snapshot{slot.Key(), text}, storedState{Base: base.key, Delta: delta.Diff(base.text, text)}, nil
}

// recall returns the state that e stores. known are some at hand, or nil.
func recall(j *journal.Journal, e *journal.Entry, known ...*snapshot) (*snapshot, error) {
	var deltas [][]delta.Op
	var text []byte
	for at := e; text == nil; {
		stored, err := at.Decode[storedState]()
		if err != nil {
			return nil, err
		}
		if text = stored.Whole; text != nil {
			break
		}
		deltas = append(deltas, stored.Delta)
		if i := slices.IndexFunc(known, func(s *snapshot) bool { return s != nil && s.key == stored.Base }); i >= 0 {
			text = known[i].text
			break
		}
		base := j.Slot(stored.Base)
		before := base.Last(journal.KindNode)
		if before == nil {
			before = base.Last(journal.KindBegin)
		}
		if before == nil || before.Seq >= at.Seq || at.Kind == journal.KindBegin {
			return nil, damaged(errors.New("a state depends on one that is missing"))
		}
		at = before
	}
	for _, ops := range slices.Backward(deltas) {
		var err error
		if text, err = delta.Apply(text, ops); err != nil {
			return nil, damaged(err)
		}
	}
	return &snapshot{e.Slot.Key(), text}, nil
}

func decode[S any](s *snapshot) (*S, error) {
	state := new(S)
	if err := json.Unmarshal(s.text, state); err != nil {
		return nil, damaged(err)
	}
	return state, nil
}

func damaged(err error) error {
	return &run.SuspendedError{Err: &run.IncompatibleError{Changes: []string{"the stored state cannot be read: " + err.Error()}}}
}
