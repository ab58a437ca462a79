package run

import (
	"context"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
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
}

// Denial is a tool call that the harness refused.
type Denial struct {
	Path      string `json:"path"`
	Tool      string `json:"tool"`
	Arguments string `json:"arguments,omitempty"`
	Reason    string `json:"reason"`
}

// WithTraceID sets the [Record.TraceID] of the work within ctx. A tracer calls it.
func WithTraceID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, ctxkey.TraceID{}, id)
}
