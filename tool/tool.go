// Package tool turns Go functions into tools that a model can call.
//
// [New] draws a tool's schema from the type of its argument, and [Raw] takes
// one that you wrote. Either way the arguments are validated before your
// function sees them. [Text] takes free text, with no schema.
//
// A tool counts as a write unless it declares otherwise. Policies, retries and
// durable runs go by what it declares: see [WithEffects], [Touches], [Idempotent]
// and [Keyed].
//
// An error that a tool returns goes back to the model, which may then try
// something else. To end the run instead, return [Abort] of the error, or a
// [Result] that is Final.
package tool

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Tool is something that a model can call. It must be safe for concurrent use.
// To wrap a tool, embed it.
type Tool interface {
	// Spec returns all that the tool declares. It is the same every time.
	Spec() Spec
	Call(ctx context.Context, call Call) (Result, error)
}

// Spec describes a tool.
type Spec struct {
	// Name has up to 64 letters, digits, underscores and hyphens.
	Name string
	// Description tells the model what the tool does, and when to use it.
	Description string
	// Parameters describes the arguments. Nil means none.
	Parameters *Schema

	// Effects says what the tool does. A node is not retried once a tool that
	// writes has run in it, unless that tool is Idempotent or has a Key.
	Effects    Effects
	Idempotent bool
	// Resources returns the names of what a call touches, for a policy to allow
	// or deny. Its arguments have been validated. See [Touches].
	Resources func(ctx context.Context, call Call) ([]string, error)
	// Key returns the business key of a call. See [Keyed].
	Key func(ctx context.Context, call Call) (string, error)
	// Delegate names the agent or pipeline that the tool hands its work to, if it does.
	Delegate string

	inputs []reflect.Type // that the functions of Touches and Keyed take
}

var validName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// Validate reports a name that providers refuse, or a schema that could not be
// made. An agent calls it when it is given the tool.
func (s Spec) Validate() error {
	if !validName.MatchString(s.Name) {
		return fmt.Errorf("tool %q: a name has 1 to 64 letters, digits, underscores and hyphens", s.Name)
	}
	if s.Parameters != nil && s.Parameters.err != nil {
		return fmt.Errorf("tool %q: %w", s.Name, s.Parameters.err)
	}
	if s.Parameters != nil && s.Parameters.decode == nil {
		return fmt.Errorf("tool %q: make its schema with SchemaOf or ParseSchema", s.Name)
	}
	return nil
}

// Call is one use of a tool.
type Call struct {
	// ID is the model's name for the call.
	ID string
	// Arguments is a JSON object. Empty means {}.
	Arguments string

	// checked spares a tool from validating again what its caller has.
	checked checkedArguments
}

// Result is what a tool has to say.
type Result struct {
	// Text is what the model reads.
	Text string
	// Media holds images, files, audio and video for the model to take in.
	Media []model.Part
	// Final ends the agent's run, with Text and Media as its answer. The task's
	// guardrails still check it.
	Final bool
	// Evidence is for verifiers and the run's result. The model does not see it.
	Evidence []run.Evidence
}

// ErrOutcomeUnknown is for a tool to wrap if it cannot tell whether its call took effect, as when
// a connection breaks after the request has left. If the tool writes, a durable run then pauses for
// a person. Any other run refuses further calls with the same arguments, and does not retry the node.
// A tool that can safely be called again returns a plain error instead.
var ErrOutcomeUnknown = errors.New("the outcome is unknown, and the call may have taken effect")

// ErrAborted is matched by the error of a run that a tool ended with [Abort].
var ErrAborted = errors.New("ended the run")

// Abort wraps a tool's error so that it fails the agent's run, and those of the
// agents that delegated to it, instead of going back to the model.
func Abort(err error) error {
	if err == nil {
		return ErrAborted
	}
	return fmt.Errorf("%w: %w", ErrAborted, err)
}
