package journal

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/agentmesh/agentmesh/internal/portable"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// The kinds of entry. They and the JSON of their data are stored, so neither can
// change without a migration.
const (
	// KindSession begins a process's time with a run, and KindEnd ends it. The
	// first session has the run's [Rules].
	KindSession = "session"
	KindEnd     = "end"
	// KindAsked says that a caller has left the run to a worker, and KindReturned, which is a
	// [Return], that a worker has done with a part.
	KindAsked    = "asked"
	KindReturned = "returned"

	// KindAttempt comes before a request to a model, and KindBilled after it. Each
	// is a [Charge].
	KindAttempt = "attempt"
	KindBilled  = "billed"
	// KindCorrected is a [Charge] with what a look-up added to a billed attempt.
	KindCorrected = "corrected"
	// KindJob gives a slot a job that it did not buy, or whose ticket a person has found,
	// and KindJobEnd says how a job ended. Each is a [Job].
	KindJob    = "job"
	KindJobEnd = "job_end"
	// KindIntent comes before a tool that writes, and KindResult after any call.
	// Each is an [Outcome].
	KindIntent = "intent"
	KindResult = "result"
	// KindYielded says that a call came to no result, and left nothing half done.
	KindYielded = "yielded"
	// KindDoubt says that a tool could not tell what came of the intent before. Its data is
	// the occasion of the pause for that.
	KindDoubt = "doubt"
	// KindOpened says that a map or an inner pipeline has begun.
	KindOpened = "opened"
	// KindPause says that the slot has a document in [PauseSpace].
	KindPause = "pause"

	// Package mesh has the data of these.
	KindBegin   = "begin"
	KindNode    = "node"
	KindRoute   = "route"
	KindRetried = "retried"
	KindUndo    = "undo"
	KindFailing = "failing"
	KindUndone  = "undone"
)

func init() {
	portable.Register(&model.Error{}, &model.JobError{}, &run.PanicError{}, &run.PausedError{}, &run.SuspendedError{}, &run.DivergenceError{}, &run.IncompatibleError{})
}

// Entry is a recorded entry with its place in the journal.
type Entry struct {
	run.Entry
	Seq  int
	Slot *Slot
}

// Decode reads an entry's data. Its error is a signal.
func (e *Entry) Decode[T any]() (data T, err error) {
	err = decodeInto(e, &data)
	return data, err
}

func decodeInto(e *Entry, data any) error {
	if err := json.Unmarshal(e.Data, data); err != nil {
		return &run.SuspendedError{Err: &run.IncompatibleError{Changes: []string{"the record at " + e.Slot.Key() + " cannot be read: " + err.Error()}}}
	}
	return nil
}

// End is the data of [KindEnd].
type End struct {
	Status run.Status `json:"status"`
	// Ending is the result for a caller in another process, in the form of package mesh. A run that
	// is suspended without one goes on by itself.
	Ending json.RawMessage `json:"ending,omitempty"`
}

// Charge is what one attempt of a model call may cost, or did.
type Charge struct {
	// Number tells the attempts of a slot apart.
	Number int    `json:"n"`
	Agent  string `json:"agent,omitempty"`
	Model  string `json:"model,omitempty"`
	// Whole marks the attempt that stands for a call whose own may yet show.
	Whole bool `json:"whole,omitempty"`
	// Reserved is the bound under a budget.
	Reserved   Amount      `json:"reserved,omitzero"`
	Usage      model.Usage `json:"usage,omitzero"`
	Generation string      `json:"generation,omitempty"`

	// The rest is for the start of a job, whose Generation is its ticket.
	Hold    string `json:"hold,omitempty"`
	Request string `json:"request,omitempty"`
	Calls   int    `json:"calls,omitempty"`
}

// Amount is so much of what a budget reserves.
type Amount struct {
	Cost   model.USD `json:"cost,omitzero"`
	Tokens int       `json:"tokens,omitempty"`
}

// Outcome is what a call is about to do, or what came of it.
type Outcome struct {
	Value json.RawMessage `json:"value,omitempty"`
	Err   *Error          `json:"error,omitempty"`

	// The rest is for a tool. Ran says that it was called, and counts as a call unless it is a Step of another.
	Tool      string         `json:"tool,omitempty"`
	Arguments string         `json:"arguments,omitempty"`
	Ran       bool           `json:"ran,omitempty"`
	Step      bool           `json:"step,omitempty"`
	Resources []string       `json:"resources,omitempty"`
	Writes    bool           `json:"writes,omitempty"`
	Once      bool           `json:"once,omitempty"`
	Evidence  []run.Evidence `json:"evidence,omitempty"`
	Denial    *run.Denial    `json:"denial,omitempty"`
}

// Error is what is kept of an error: its text, and the few types that the
// library itself acts on.
type Error struct {
	Text     string          `json:"text"`
	Model    *model.Error    `json:"model,omitempty"`
	Job      *model.JobError `json:"job,omitempty"`
	Panicked bool            `json:"panicked,omitempty"`
	TimedOut bool            `json:"timed_out,omitempty"`
	// Aborted is set and read by the harness.
	Aborted bool `json:"aborted,omitempty"`
	// Whole is kept where another process takes over as a matter of course.
	Whole *portable.Error `json:"whole,omitempty"`
}

// ErrorOf returns nil for nil.
func ErrorOf(err error) *Error {
	if err == nil {
		return nil
	}
	e := &Error{Text: err.Error(), TimedOut: errors.Is(err, context.DeadlineExceeded)}
	_, e.Panicked = errors.AsType[*run.PanicError](err)
	if job, ok := errors.AsType[*model.JobError](err); ok {
		e.Job = &model.JobError{Ticket: job.Ticket, Status: job.Status, Reason: job.Reason}
	}
	if failed, ok := errors.AsType[*model.Error](err); ok {
		e.Model = new(*failed)
		e.Model.Err = nil
	} else if kind, ok := errors.AsType[model.ErrorKind](err); ok {
		e.Model = &model.Error{Kind: kind}
	}
	return e
}

// ErrorOf is the function, and in a run that is spread also keeps the whole error.
func (s *Slot) ErrorOf(err error) *Error {
	e := ErrorOf(err)
	if e != nil && s.journal.Spread {
		e.Whole = portable.Of(err)
	}
	return e
}

// Err returns the error again, matching also what it is given, or nil for a nil e.
func (e *Error) Err(also ...error) error {
	if e == nil {
		return nil
	}
	if e.Whole != nil {
		also = append(also, e.Whole.Err())
	}
	if e.Model != nil {
		also = append(also, e.Model)
	}
	if e.Job != nil {
		also = append(also, e.Job)
	}
	if e.Panicked {
		also = append(also, &run.PanicError{Value: e.Text})
	}
	if e.TimedOut {
		also = append(also, context.DeadlineExceeded)
	}
	return &replayedError{e.Text, also}
}

type replayedError struct {
	text   string
	causes []error
}

func (e *replayedError) Error() string   { return e.text }
func (e *replayedError) Unwrap() []error { return e.causes }

// Final reports whether err is an outcome to record, and not just the news that
// the work was stopped.
func Final(ctx context.Context, err error) bool {
	if err == nil {
		return true
	}
	_, signal := errors.AsType[run.Signal](err)
	return !signal && ctx.Err() == nil && !errors.Is(err, context.Canceled)
}

// Marshal encodes the data of an entry. JSON within it stays as it is, byte for byte,
// since other entries may be changes to those bytes.
func Marshal(data any) ([]byte, error) { return stdjson.Marshal(data) }

func (s *Slot) entry(kind string, data any) run.Entry {
	encoded, err := Marshal(data)
	if err != nil {
		panic(err) // users' values come here as JSON already
	}
	e := run.Entry{Key: s.name, Kind: kind, At: time.Now(), Data: encoded}
	if s.parent != nil {
		e.Parent = s.parent.Key()
	}
	return e
}
