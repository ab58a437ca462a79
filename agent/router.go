package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/catalogs"
	"github.com/agentmesh/agentmesh/internal/extent"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

// Router chooses the model for one turn. To leave the choice as it is, it
// returns turn.Model.
type Router func(ctx context.Context, turn Turn) (modelID string, err error)

// Turn is a model call that is about to be made.
type Turn struct {
	// Model is the choice so far: that of the routers before this one, or else of
	// the task or the agent.
	Model string
	// Number counts the run's turns from 1, and Rejections the answers that a
	// guardrail or a verifier has refused.
	Number, Rejections int
	// Request must not be changed.
	Request model.Request
	// Catalog is that of the agent's model.Chat or of the context. It may be nil.
	Catalog catalog.Catalog
}

// Escalate keeps the model until an answer is rejected, and then moves to the
// next of stronger with each rejection. It stays with the last.
func Escalate(stronger ...string) Router {
	stronger = slices.Clone(stronger)
	return func(_ context.Context, turn Turn) (string, error) {
		if step := min(turn.Rejections, len(stronger)); step > 0 {
			return stronger[step-1], nil
		}
		return turn.Model, nil
	}
}

// Cheapest chooses the cheapest model that meets q and is able to serve the turn:
// its tools, its kind of answer, its media and its length.
func Cheapest(q catalog.Query) Router {
	return func(ctx context.Context, turn Turn) (string, error) {
		if turn.Catalog == nil {
			return "", errors.New("there is no catalog to choose from; put one into the context with catalog.NewContext")
		}
		m, err := catalog.Cheapest(ctx, turn.Catalog, serving(q, &turn.Request))
		return m.ID, err
	}
}

// serving returns q with what req needs added to it.
func serving(q catalog.Query, req *model.Request) catalog.Query {
	in := extent.Of(req)
	q.Tools = q.Tools || len(req.Tools) > 0
	q.StructuredOutput = q.StructuredOutput || req.Format != nil && req.Format.Schema != nil
	q.Reasoning = q.Reasoning || req.Reasoning.On()
	// Text that takes under two bytes a token is rare.
	q.MinContext = max(q.MinContext, in.Tokens/2+req.MaxTokens)
	q.Inputs = slices.Concat(q.Inputs, slices.Sorted(maps.Keys(req.Needs().Inputs)))
	q.Outputs = slices.Concat(q.Outputs, req.Modalities())
	// The service turns down a limit that the model cannot reach.
	where := q.Where
	q.Where = func(m catalog.Model) bool {
		return (m.MaxOutputTokens == 0 || m.MaxOutputTokens >= req.MaxTokens) && (where == nil || where(m))
	}
	return q
}

// route sets the model of the next request.
func (j *job) route() error {
	j.turns++
	if len(j.cfg.Routers) == 0 {
		return nil
	}
	chosen, err := journal.Memo(j.scope, "route", []any{j.req.SessionID, j.turns}, j.askRouters)
	if err != nil {
		return fmt.Errorf("router: %w", err)
	}
	if j.turns > 1 && chosen != j.req.Model {
		j.dropReasoning()
	}
	j.req.Model = chosen
	return nil
}

func (j *job) askRouters(ctx context.Context) (_ string, err error) {
	turn := Turn{Model: j.configuredModel(), Number: j.turns, Rejections: j.rejections, Request: j.req, Catalog: catalogs.Of(ctx, j.chat)}
	for i := 0; i < len(j.cfg.Routers) && err == nil; i++ {
		turn.Model, err = j.cfg.Routers[i](ctx, turn)
	}
	return turn.Model, err
}

// dropReasoning takes out of the history what only the model that wrote it can
// read. Another provider refuses foreign signatures.
func (j *job) dropReasoning() {
	history := make([]model.Message, len(j.history), cap(j.history))
	for i, m := range j.history {
		m.Parts = slices.Clone(m.Parts)
		for k, part := range m.Parts {
			if r, ok := part.(model.Reasoning); ok {
				m.Parts[k] = model.Reasoning{Text: r.Text}
			}
		}
		history[i] = m
	}
	j.history = history
	j.req.Messages = j.view()
}
