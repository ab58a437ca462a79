package live

import (
	"errors"
	"fmt"
	"iter"

	"github.com/agentmesh/agentmesh/model"
)

// ErrOrder is matched by the error of [Validate].
var ErrOrder = errors.New("the events of a live session are out of order")

// Validate passes on the events of a session, from the start of any turn, and ends with [ErrOrder]
// in the place of one that breaks the contract. A session may be closed within a turn.
func Validate(events iter.Seq2[Event, error]) iter.Seq2[Event, error] {
	var seen order // a later loop goes on where one left off
	return func(yield func(Event, error) bool) {
		for e, err := range events {
			if err == nil {
				if fault := seen.next(&e); fault != "" {
					e, err = Event{}, fmt.Errorf("%w: %s of turn %d %s", ErrOrder, e.Kind, e.Turn, fault)
				}
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// order is how far a session has come.
type order struct {
	turn, segments int
	calls          map[string]bool // that have yet to finish; nil between turns
}

// next takes in e, and returns what is wrong with it.
func (o *order) next(e *Event) (fault string) {
	switch {
	case e.Kind == TurnStarted && o.calls != nil:
		return fmt.Sprintf("comes before turn %d has ended", o.turn)
	case e.Kind == TurnStarted && (e.Turn <= o.turn || o.turn > 0 && e.Turn != o.turn+1):
		return fmt.Sprintf("comes in the place of turn %d", o.turn+1)
	case e.Kind == TurnStarted:
		*o = order{turn: e.Turn, calls: map[string]bool{}}
		return ""
	case o.calls == nil || e.Turn != o.turn:
		return "comes outside that turn"
	}
	call, _ := e.Part.(model.ToolCall)
	result, _ := e.Part.(model.ToolResult)
	switch e.Kind {
	case Segment:
		if o.segments++; e.Index != o.segments-1 || e.Part == nil {
			return fmt.Sprintf("is empty, or has the index %d in the place of %d", e.Index, o.segments-1)
		}
	case ToolStarted:
		if call.ID == "" || o.calls[call.ID] {
			return "has no call with an id of its own"
		}
		o.calls[call.ID] = true
	case ToolFinished:
		if !o.calls[result.CallID] {
			return "answers no call that is open"
		}
		delete(o.calls, result.CallID)
	case TurnEnded:
		if len(o.calls) > 0 && !e.Interrupted && e.Err == nil {
			return "comes before a tool has finished"
		}
		o.calls = nil
	default:
	}
	return ""
}
