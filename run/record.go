package run

import (
	"context"
	"slices"
	"time"
)

// Record is what the harness saw of some work, as opposed to what a model said
// of it.
type Record struct {
	// TraceID is that of the run's trace or, without tracing, the run's id.
	TraceID string `json:"trace_id"`
	// Evidence and Denials are in the order in which they came about.
	Evidence []Evidence `json:"evidence,omitempty"`
	Denials  []Denial   `json:"denials,omitempty"`
	Metrics  Metrics    `json:"metrics"`
}

// Metrics counts what a Usage does not.
type Metrics struct {
	Duration time.Duration `json:"duration"`
	// ToolCalls counts the calls that ran, whatever came of them.
	ToolCalls int `json:"tool_calls"`
}

// Evidence is a fact that a tool observed.
type Evidence struct {
	// Kind says what sort of fact it is, such as "check" or "file_written", and
	// Subject what it is about, such as the name of a check or a file.
	Kind    string `json:"kind"`
	Subject string `json:"subject,omitempty"`
	// ExitCode is set if a program ran.
	ExitCode *int `json:"exit_code,omitempty"`
	// Fields are for verifiers to read, such as "failed": "0".
	Fields map[string]string `json:"fields,omitempty"`

	// The run fills in the rest. Path is that of the tool's call.
	Path string    `json:"path"`
	At   time.Time `json:"at"`
	// Void says that a tool has since written, or may have written, to something
	// that the call touched. The fact may no longer hold.
	Void bool `json:"void,omitempty"`

	resources []string
	seen      int // the latest change that the fact takes into account
}

// Denial is a tool call that the harness refused.
type Denial struct {
	Path      string `json:"path"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments,omitempty"`
	Reason    string `json:"reason"`
}

type traceIDKey struct{}

// WithTraceID sets the [Record.TraceID] of the work within ctx. A tracer calls it.
func WithTraceID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, traceIDKey{}, id)
}

// Record returns what has been seen within s so far.
func (s *Scope) Record() Record {
	r := Record{TraceID: s.ID()}
	if s.env.host != nil {
		if id, ok := s.Value(traceIDKey{}).(string); ok {
			r.TraceID = id
		}
	}
	s.env.run.mu.Lock()
	defer s.env.run.mu.Unlock()
	if s.ledger == nil {
		return r
	}
	r.Metrics.ToolCalls, r.Denials, r.Evidence = s.ledger.toolCalls, slices.Clone(s.ledger.denials), slices.Clone(s.ledger.evidence)
	s.env.run.changes.discount(s, -1)
	defer s.env.run.changes.discount(s, +1)
	for i := range r.Evidence {
		e := &r.Evidence[i]
		e.Void = e.Void || s.env.run.changes.since(e.seen, e.resources)
	}
	return r
}

// Root returns the outermost scope of the run.
func (s *Scope) Root() *Scope {
	for s.parent != nil {
		s = s.parent
	}
	return s
}

// Deny records that the harness refused the call that s stands for.
func (s *Scope) Deny(d Denial) {
	d.Path = s.Path()
	s.enter(func(l *ledger) { l.denials = append(l.denials, d) })
}
