package workflow

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/journal"
)

// ErrNotApproved is matched by the error of a node whose approval a person refused,
// or nobody gave in time. It is never retried, and no recovery node does the work instead.
var ErrNotApproved = errors.New("it was not approved")

// entry names the vertex at which a run comes to n. An approval has one of its own, so
// that it holds for every attempt, and no failure can lead around it to a recovery node.
func (n *node) entry() string {
	if n.spec.Approval != "" {
		return n.name + " (approval)"
	}
	return n.name
}

// seekApproval notes a refusal in the state, for the node itself to fail with.
func (s *step) seekApproval(ctx context.Context, state State) (State, error) {
	delete(state.Refused, s.node.name)
	j, runs, err := s.begin(ctx, state)
	var refusal string
	switch {
	case err != nil:
		refusal, err = err.Error(), nil
	case runs:
		refusal, err = s.refusal(ctx, j)
	}
	if refusal != "" {
		put(&state.Refused, s.node.name, refusal)
	}
	return state, err
}

// refusal asks for the approval, and returns why there is none, or "".
func (s *step) refusal(ctx context.Context, j job) (string, error) {
	question, unaskable := s.approval.render(j.vars)
	if unaskable != nil {
		return unaskable.Error(), nil //nolint:nilerr // the node's own onError deals with it
	}
	switch yes, err := ask[bool](ctx, question); {
	case errors.Is(err, harness.ErrUnanswered):
		if _, reason, given := strings.Cut(err.Error(), ": "); given {
			return reason, nil
		}
	case err != nil || yes:
		return "", err
	}
	return "the answer was no", nil
}

// approved returns nil if the step may work. A recovery node has no vertex before it,
// and so asks for its own approval here.
func (s *step) approved(ctx context.Context, j job) (err error) {
	refusal := j.state.Refused[s.view.at.name]
	if refusal == "" && s.approval != nil && s.node.spec.RecoveryOnly {
		refusal, err = s.refusal(ctx, j)
	}
	if refusal != "" {
		return fmt.Errorf("%w: %s", ErrNotApproved, refusal)
	}
	return err
}

func ask[T any](ctx context.Context, question string) (answer T, err error) {
	if journal.From(ctx) == nil {
		return answer, errors.New("only a durable run can wait for a person, and the host has no store for runs")
	}
	return harness.Ask[T](ctx, question, 0)
}
