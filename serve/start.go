package serve

import (
	"bytes"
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
	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

const maxKeyBytes = 255

// Order asks for a run.
type Order struct {
	Input json.RawMessage `json:"input"`
	// Budget narrows the server's.
	Budget Limits `json:"budget,omitzero"`
	// Key makes the order idempotent: the caller's later orders for this pipeline with the same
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
func (c *Client) Start(ctx context.Context, pipeline string, o Order) (Run, error) {
	e := c.server.endpoints[pipeline]
	if e == nil {
		return Run{}, problem(http.StatusNotFound, "there is no pipeline %.100q%s", pipeline, suggest.Hint(pipeline, slices.Values(slices.Sorted(maps.Keys(c.server.endpoints)))))
	}
	if o.Input == nil {
		return Run{}, problem(http.StatusUnprocessableEntity, `the order has no "input"`)
	}
	return c.begin(ctx, "start "+pipeline, o, func(id string) (work, error) {
		if err := e.input.Validate(string(o.Input)); err != nil {
			return nil, err
		}
		return e.pipeline.start(id, o.Input)
	})
}

// Branch asks for a run from a step of another.
type Branch struct {
	Step int `json:"step"`
	// State takes the place of that step's. The default is the step's own.
	State  json.RawMessage `json:"state,omitempty"`
	Budget Limits          `json:"budget,omitzero"`
	// Key is as in [Order].
	Key string `json:"-"`
}

// Fork begins a run of the caller's own from a step of another, as mesh.Pipeline.Fork does.
// It takes [Permissions.Fork].
func (c *Client) Fork(ctx context.Context, from string, b Branch) (Run, error) {
	p, err := c.findIf(ctx, from, c.may.Fork, "fork")
	if err != nil {
		return Run{}, err
	}
	step, err := stepOf(ctx, p, from, b.Step)
	if err != nil {
		return Run{}, err
	}
	if b.State != nil {
		step.State = b.State
	}
	return c.begin(ctx, fmt.Sprint("fork ", b.Step, " ", from), Order{step.State, b.Budget, b.Key}, func(id string) (work, error) {
		return p.fork(id, from, b.Step, step.State)
	})
}

// begin stores the run that prepare makes, unless the order's key has one already.
func (c *Client) begin(ctx context.Context, what string, o Order, prepare func(id string) (work, error)) (Run, error) {
	budget, err := o.Budget.budget()
	if err != nil {
		return Run{}, err
	}
	if len(o.Key) > maxKeyBytes {
		return Run{}, problem(http.StatusBadRequest, "an idempotency key may have %d bytes", maxKeyBytes)
	}
	l := &launch{id: run.NewID()}
	if o.Key != "" {
		l.id = digest([][]byte{[]byte(c.identity.Subject), []byte(what), []byte(o.Key)})
	}
	do, err := prepare(l.id)
	if err != nil {
		return Run{}, problem(http.StatusUnprocessableEntity, "the input does not fit: %v", err)
	}
	if o.Key != "" {
		l.request = []byte(digest(o))
		if earlier, err := c.repeat(ctx, l); !isStatus(err, http.StatusNotFound) {
			return earlier, err
		}
	}
	err = c.launch(ctx, l, func(ctx context.Context) error { return do(c.govern(ctx, budget)) })
	if errors.Is(err, run.ErrExists) {
		return c.repeat(ctx, l)
	} else if err != nil {
		return Run{}, explain(err)
	}
	return c.summary(ctx, l.id)
}

func (c *Client) govern(ctx context.Context, asked harness.Budget) context.Context {
	cfg := &c.server.cfg
	if ctx = harness.WithIdentity(ctx, c.identity); cfg.Govern != nil {
		ctx = cfg.Govern(ctx, c.identity)
	}
	for _, b := range [...]harness.Budget{cfg.Budget, asked} {
		if b != (harness.Budget{}) {
			ctx = harness.WithBudget(ctx, b)
		}
	}
	return ctx
}

// repeat returns the run that an order with the same key has begun.
func (c *Client) repeat(ctx context.Context, l *launch) (Run, error) {
	earlier, err := c.summary(ctx, l.id)
	if err != nil {
		return Run{}, err
	}
	first, err := c.server.lookUp(ctx, requestSpace, l.id)
	if first.Data != nil && !bytes.Equal(first.Data, l.request) {
		return Run{}, problem(http.StatusUnprocessableEntity, "the idempotency key has been used for another request")
	}
	return earlier, err
}

// digest is the same for JSON that differs only in its spaces and the order of its keys.
func digest[T any](value T) string {
	text, _ := jsonv2.Marshal(value, jsontext.ReorderRawObjects(true))
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

func isStatus(err error, status int) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && p.Status == status
}
