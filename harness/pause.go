package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/schema"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// defaultExpiry is how long an approval or a question waits.
const defaultExpiry = 7 * 24 * time.Hour

// Pause is something that a durable run has asked of a person.
type Pause struct {
	// ID is the same however often the run is resumed.
	ID    string    `json:"id"`
	Kind  PauseKind `json:"kind"`
	RunID string    `json:"run_id"`
	// Path says where in the run it is, and Identity who acts there.
	Path     string   `json:"path"`
	Identity Identity `json:"identity,omitzero"`

	// The call, for all but a question. A decision holds for exactly these arguments.
	Tool      string       `json:"tool,omitempty"`
	Arguments string       `json:"arguments,omitempty"`
	Effects   tool.Effects `json:"effects,omitempty"`
	Resources []string     `json:"resources,omitempty"`

	// Question is that of [Ask], and Schema the JSON Schema of its answer.
	Question string          `json:"question,omitempty"`
	Schema   json.RawMessage `json:"schema,omitempty"`

	Created time.Time `json:"created"`
	// Expires is zero for a call of unknown outcome, which waits for ever.
	Expires time.Time `json:"expires,omitzero"`
	// Decision is nil until there is one.
	Decision *Decision `json:"decision,omitempty"`
}

// PauseKind says what a [Pause] asks, and so what a [Decision] on it means.
type PauseKind string

// The kinds of pause.
const (
	// PauseApproval asks whether a call may be made.
	PauseApproval PauseKind = "approval"
	// PauseQuestion asks for an Answer. A decision with none declines.
	PauseQuestion PauseKind = "question"
	// PauseUnknown asks what became of a call that a crash cut off. An Answer says
	// that it took effect, and is its result. Approved has it made again. With
	// neither, it is taken to have failed.
	PauseUnknown PauseKind = "outcome_unknown"
)

func (p *Pause) expired() bool { return !p.Expires.IsZero() && !time.Now().Before(p.Expires) }

func (p *Pause) what() string {
	switch p.Kind {
	case PauseApproval:
		return fmt.Sprintf("approval of %q", p.Tool)
	case PauseUnknown:
		return fmt.Sprintf("somebody to settle %q, whose outcome is unknown", p.Tool)
	}
	return "an answer"
}

// document is open until the pause is decided, and due then or when it expires.
func (p *Pause) document(version int64) (run.Document, error) {
	data, err := json.Marshal(p)
	doc := run.Document{Space: journal.PauseSpace, Key: p.ID, Version: version, Data: data, RunID: p.RunID, Open: true, Due: p.Expires}
	if p.Decision != nil {
		doc.Open, doc.Due = false, p.Decision.At
	}
	return doc, err
}

func readPause(ctx context.Context, store run.Store, id string) (p Pause, doc run.Document, err error) {
	if doc, err = store.Document(ctx, journal.PauseSpace, id); err == nil {
		err = json.Unmarshal(doc.Data, &p)
	}
	return p, doc, err
}

func pauseID(slot *journal.Slot, kind PauseKind, occasion string) string {
	id := journal.DigestOf(slot.ID(), kind, occasion)
	return fmt.Sprintf("%x", id[:]) // no id begins with a hyphen, as a flag does
}

// pause returns the decision on p. If there is none yet, it stores p and returns the
// signal that pauses the run.
func pause(ctx context.Context, slot *journal.Slot, occasion string, p Pause, within time.Duration) (Decision, error) {
	scope := engine.From(ctx)
	p.ID, p.RunID, p.Path, p.Created = pauseID(slot, p.Kind, occasion), scope.ID(), scope.Path(), time.Now()
	p.Identity, _ = IdentityOf(ctx)
	if p.Kind != PauseUnknown {
		p.Expires = p.Created.Add(cmp.Or(within, defaultExpiry))
	}
	paused := &run.PausedError{ID: p.ID, What: p.what()}
	for {
		stored, doc, err := readPause(ctx, slot.Journal().Store, p.ID)
		switch {
		case err != nil && !errors.Is(err, run.ErrNotFound):
			return Decision{}, storeFailed(ctx, err)
		case stored.Decision != nil:
			return *stored.Decision, nil
		case !doc.Open: // it is new, or was closed as the run failed
			stored = p
		case stored.expired():
			stored.Decision = &Decision{Expired: true, At: stored.Expires}
		default:
			return Decision{}, engine.Raise(ctx, paused)
		}
		if doc, err = stored.document(doc.Version + 1); err != nil {
			return Decision{}, err
		}
		if stored.Decision != nil {
			doc.Due = time.Time{} // the run is awake
		}
		if err := slot.At(string(p.Kind)).Commit(journal.KindPause, p.ID, doc); err != nil && !errors.Is(err, run.ErrConflict) {
			return Decision{}, err
		}
	}
}

// ErrUnanswered is the error of a question that was declined or has expired.
var ErrUnanswered = errors.New("the question was not answered")

// Ask puts a question to a person, from a node or a tool of a durable run. The first
// time, it returns an error that pauses the run: return that. Once [Decide] has
// given an answer that fits T and the run is resumed, the node runs again, and Ask
// returns the answer. The question expires after within, or if that is 0, a week.
func Ask[T any](ctx context.Context, question string, within time.Duration) (answer T, err error) {
	outer := journal.From(ctx)
	if outer == nil {
		return answer, errors.New("harness.Ask needs a durable run; compile the pipeline with mesh.WithStore")
	}
	typed, err := schema.For[T]()
	if err != nil {
		return answer, fmt.Errorf("harness.Ask: %w", err)
	}
	if err := halted(engine.From(ctx)); err != nil {
		return answer, err
	}
	slot, err := outer.Call(ctx, "question", journal.DigestOf(question, typed.Bare))
	if err != nil {
		return answer, err
	}
	decision, err := pause(ctx, slot, "", Pause{Kind: PauseQuestion, Question: question, Schema: typed.Bare}, within)
	switch {
	case err != nil:
		return answer, err
	case decision.Answer == nil:
		return answer, fmt.Errorf("%w%s", ErrUnanswered, because(decision))
	}
	value, err := typed.DecodeBare(string(decision.Answer))
	if err != nil {
		return answer, fmt.Errorf("the answer does not fit: %w", err)
	}
	return *value, nil
}

func because(d Decision) string {
	switch {
	case d.Expired:
		return ": nobody decided in time"
	case d.Reason != "":
		return ": " + d.Reason
	}
	return ""
}
