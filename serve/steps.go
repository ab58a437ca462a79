package serve

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// Step is a node that a run has finished; see mesh.Step.
type Step struct {
	Index int       `json:"index"`
	Node  string    `json:"node"`
	At    time.Time `json:"at"`
	// State is left out of a list.
	State json.RawMessage `json:"state,omitempty"`
}

// Steps lists the steps of a run. It takes [Permissions.Inspect].
func (c *Client) Steps(ctx context.Context, id string) ([]Step, error) {
	p, err := c.findIf(ctx, id, c.may.Inspect, "inspect")
	if err != nil {
		return nil, err
	}
	var steps []Step
	for step, err := range p.history(ctx, id) {
		if err != nil {
			return nil, explain(err)
		}
		steps = append(steps, step.Step)
	}
	return steps, nil
}

// Step returns one step with its state. It takes [Permissions.Inspect].
func (c *Client) Step(ctx context.Context, id string, index int) (Step, error) {
	p, err := c.findIf(ctx, id, c.may.Inspect, "inspect")
	if err != nil {
		return Step{}, err
	}
	return stepOf(ctx, p, id, index)
}

func stepOf(ctx context.Context, p served, id string, index int) (Step, error) {
	for step, err := range p.history(ctx, id) {
		if err != nil {
			return Step{}, explain(err)
		}
		if step.Index == index {
			step.State, err = step.state()
			return step.Step, err
		}
	}
	return Step{}, problem(http.StatusNotFound, "the run has no step %d", index)
}
