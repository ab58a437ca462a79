package serve

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const maxKeyBytes = 255

// usualHops is how many served runs may stand behind another, unless the server's budget has a MaxDepth.
const usualHops = 4

// StartRequest asks for a run.
type StartRequest struct {
	Input json.RawMessage `json:"input"`
	// Budget narrows the server's.
	Budget Limits `json:"budget,omitzero"`
	// Key makes the request idempotent: the caller's later ones for this pipeline with the same
	// key get the same run, for as long as that is stored. Over HTTP it is the header Idempotency-Key.
	Key string `json:"-"`
}

// Limits is a budget. A field that is not set adds no limit.
type Limits struct {
	MaxCost       model.USD `json:"max_cost,omitzero"`
	MaxTokens     *int      `json:"max_tokens,omitempty"`
	MaxModelCalls *int      `json:"max_model_calls,omitempty"`
	MaxToolCalls  *int      `json:"max_tool_calls,omitempty"`
	MaxSeconds    *int      `json:"max_seconds,omitempty"`
}

func (l Limits) budget() (b harness.Budget, err error) {
	count := func(n *int) int {
		switch {
		case n == nil:
			return 0
		case *n < 0:
			err = errNegative
		}
		return cmp.Or(min(*n, math.MaxInt32), -1) // a budget takes 0 for no limit, and -1 for no room
	}
	b = harness.Budget{
		MaxCost: l.MaxCost, MaxTokens: count(l.MaxTokens), MaxModelCalls: count(l.MaxModelCalls),
		MaxToolCalls: count(l.MaxToolCalls), MaxDuration: time.Duration(count(l.MaxSeconds)) * time.Second,
	}
	if l.MaxCost.Sign() < 0 {
		err = errNegative
	} else if err == nil && b.MaxDuration < 0 {
		err = problem(http.StatusUnprocessableEntity, "a budget of 0 seconds leaves no time for a run")
	}
	return b, err
}

var errNegative error = problem(http.StatusUnprocessableEntity, "a limit of the budget is negative")

func limitsOf(b harness.Budget) Limits {
	count := func(n int) *int {
		if n == 0 {
			return nil
		}
		return new(max(n, 0))
	}
	return Limits{b.MaxCost, count(b.MaxTokens), count(b.MaxModelCalls), count(b.MaxToolCalls), count(int(math.Ceil(b.MaxDuration.Seconds())))}
}

// Start begins a run, and returns once that is stored. The run goes on whatever becomes of ctx.
func (c *Client) Start(ctx context.Context, pipeline string, req StartRequest) (Run, error) {
	e, err := c.server.endpoint(pipeline)
	if err != nil {
		return Run{}, err
	}
	if req.Input == nil {
		return Run{}, problem(http.StatusUnprocessableEntity, `the request has no "input"`)
	}
	return c.begin(ctx, "start "+pipeline, req, func(id string) (work, error) {
		if err := e.input.Validate(string(req.Input)); err != nil {
			return nil, err
		}
		return e.pipeline.start(id, req.Input)
	})
}

func (s *Server) endpoint(name string) (*Endpoint, error) {
	if e := s.endpoints[name]; e != nil {
		return e, nil
	}
	return nil, problem(http.StatusNotFound, "there is no pipeline %.100q%s", name, suggest.Hint(name, slices.Values(slices.Sorted(maps.Keys(s.endpoints)))))
}

// ForkRequest asks for a run from a step of another.
type ForkRequest struct {
	Step int `json:"step"`
	// State takes the place of that step's. The default is the step's own.
	State  json.RawMessage `json:"state,omitempty"`
	Budget Limits          `json:"budget,omitzero"`
	// Key is as in [StartRequest].
	Key string `json:"-"`
}

// Fork begins a run of the caller's own from a step of another, as mesh.Pipeline.Fork does.
// It takes [Permissions.Fork].
func (c *Client) Fork(ctx context.Context, from string, req ForkRequest) (Run, error) {
	p, err := c.findIf(ctx, from, c.may.Fork, "fork")
	if err != nil {
		return Run{}, err
	}
	step, err := stepOf(ctx, p, from, req.Step)
	if err != nil {
		return Run{}, err
	}
	if req.State != nil && !isNull(req.State) {
		step.State = req.State
	}
	return c.begin(ctx, fmt.Sprint("fork ", req.Step, " ", from), StartRequest{step.State, req.Budget, req.Key}, func(id string) (work, error) {
		return p.fork(id, from, req.Step, step.State)
	})
}

// begin stores the run that prepare makes, unless the request's key has one already.
func (c *Client) begin(ctx context.Context, what string, req StartRequest, prepare func(id string) (work, error)) (Run, error) {
	budget, err := req.Budget.budget()
	if err != nil {
		return Run{}, err
	}
	if len(req.Key) > maxKeyBytes {
		return Run{}, problem(http.StatusBadRequest, "an idempotency key may have %d bytes", maxKeyBytes)
	}
	if most := max(cmp.Or(c.server.cfg.Budget.MaxDepth, usualHops), 0); c.hops > most {
		return Run{}, problem(http.StatusUnprocessableEntity, "more than %d served runs have led to this one; do they call each other in a circle?", most)
	}
	l := &launch{run: run.Info{ID: run.NewID(), Subject: c.identity.Subject}, origin: &origin{Identity: c.identity, Hops: c.hops}}
	if req.Key != "" {
		l.run.ID, l.origin.Digest = digest([][]byte{[]byte(c.identity.Subject), []byte(what), []byte(req.Key)}), digest(req)
	}
	do, err := prepare(l.run.ID)
	if _, panicked := errors.AsType[*run.PanicError](err); panicked {
		return Run{}, err
	} else if err != nil {
		return Run{}, problem(http.StatusUnprocessableEntity, "the input does not fit: %.4000v", err)
	}
	if req.Key != "" {
		if earlier, err := c.repeat(ctx, l); !isNotFound(err) {
			return earlier, err
		}
	}
	s := c.server
	err = s.launch(ctx, l, func(ctx context.Context) error {
		ctx, err := s.govern(harness.WithIdentity(remote.Served(ctx, c.hops), c.identity), c.identity)
		if err != nil {
			return err
		}
		for _, b := range [...]harness.Budget{s.cfg.Budget, budget} {
			if b != (harness.Budget{}) {
				ctx = harness.WithBudget(ctx, b)
			}
		}
		return do(ctx)
	})
	if errors.Is(err, run.ErrExists) {
		return c.repeat(ctx, l)
	} else if err != nil {
		return Run{}, explain(err)
	}
	return c.summary(ctx, l.run.ID)
}

// repeat returns the run that an order with the same key has begun.
func (c *Client) repeat(ctx context.Context, l *launch) (Run, error) {
	earlier, err := c.summary(ctx, l.run.ID)
	if err != nil {
		return Run{}, err
	}
	first, err := c.server.read[origin](ctx, originSpace, l.run.ID)
	if err == nil && (first == nil || first.Digest != l.origin.Digest) {
		return Run{}, problem(http.StatusUnprocessableEntity, "the idempotency key has been used for another request")
	}
	return earlier, err
}

// isNull is for the generated clients that write null for what they leave out.
func isNull(value json.RawMessage) bool { return value.Kind() == 'n' }

// digest is the same for JSON that differs only in its spaces and the order of its keys.
func digest[T any](value T) string {
	text, _ := jsonv2.Marshal(value, jsontext.ReorderRawObjects(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}
