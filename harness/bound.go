package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/extent"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

const (
	// defaultOutput is the output limit of a call that sets none. Lowering stops
	// at floorOutput, beyond what the call is to think: an answer that is cut off
	// is paid for and of no use.
	defaultOutput = 8192
	floorOutput   = 256
	// leastThinking is the smallest budget that Anthropic takes for reasoning.
	leastThinking = 1024
	// mostOutput is beyond every model, and keeps the arithmetic in range.
	mostOutput = 1 << 24
)

// bound is the most that an attempt can take.
type bound struct {
	// fixed is for the input, and perToken for each token of output.
	fixed, perToken amount
	// output is the limit that the call wants, and floor the least that it can use.
	output, floor int
	// ceiling must go on the wire for the cost to hold.
	ceiling routing.Price
}

func (b *bound) with(output int) amount {
	total := b.fixed
	total.add(b.perToken, int64(output))
	return total
}

// outputWithin returns the highest output limit at which the call fits into
// room, or -1.
func (b *bound) outputWithin(measure int, room int64) int {
	switch room -= b.fixed[measure]; {
	case room < 0:
		return -1
	case b.perToken[measure] == 0:
		return math.MaxInt
	}
	return int(min(room/b.perToken[measure], mostOutput))
}

// boundOf bounds the measures that are capped, or says why it cannot.
func boundOf(ctx context.Context, req *model.Request, capped [2]bool) (b bound, err error) {
	if err := checkOpenEnded(req); err != nil {
		return b, err
	}
	if call, ok := ctx.Value(ctxkey.Call{}).(*model.Call); ok && call.Chat == nil {
		return boundOfCall(ctx, call, capped)
	}
	return boundOfChat(ctx, req, capped)
}

func boundOfChat(ctx context.Context, req *model.Request, capped [2]bool) (b bound, err error) {
	in := extent.MeterOf(ctx).Of(req)
	models, err := listings(ctx, req)
	if err != nil && (capped[cost] || in.HasMedia()) {
		return b, err
	}
	if b.fixed[tokens], err = mostTokens(in, models); err != nil {
		return b, err
	}
	b.perToken[tokens] = 1
	b.output, b.floor = outputLimits(req, models)
	if capped[cost] {
		err = b.price(req, in, models)
	}
	return b, err
}

// boundOfCall asks an operation for its bound, which has no output limit to lower.
func boundOfCall(ctx context.Context, call *model.Call, capped [2]bool) (b bound, err error) {
	if call.Job != nil && len(call.Job.Chats) > 0 {
		return boundOfBatch(ctx, call.Job.Chats, capped)
	}
	if call.Bound == nil {
		return b, fmt.Errorf("this client for %s states no bound", call.Operation)
	}
	most, err := call.Bound(ctx, model.Caps{Cost: capped[cost], Tokens: capped[tokens]})
	b.fixed[cost], b.fixed[tokens] = money.Pico(most.Cost), int64(most.Tokens)
	switch {
	case err != nil:
	case capped[cost] && !most.Cost.IsSet():
		err = fmt.Errorf("this client for %s states no bound in dollars", call.Operation)
	case min(b.fixed[cost], b.fixed[tokens]) < 0 || max(b.fixed[cost], b.fixed[tokens]) > math.MaxInt64/2:
		err = errors.New("its bound is negative, or runs into millions of dollars")
	}
	return b, err
}

// listings returns the request's model and its fallbacks.
func listings(ctx context.Context, req *model.Request) ([]catalog.Model, error) {
	prices := catalog.FromContext(ctx)
	switch {
	case prices == nil:
		return nil, errors.New("this model.Chat has no prices; put a catalog into the context with catalog.NewContext, " +
			"or give the Chat a method ReportsAttempts() if all it does is wrap the OpenRouter client")
	case req.Model == "":
		return nil, errors.New("the request names no model, and the default of this model.Chat cannot be seen; set Model")
	}
	models := make([]catalog.Model, 0, 1+len(req.Fallbacks))
	for _, id := range slices.Concat([]string{req.Model}, req.Fallbacks) {
		m, err := prices.Get(ctx, id)
		if err != nil {
			return nil, fmt.Errorf("the price of %q is not to be had: %w", id, err)
		}
		models = append(models, m)
	}
	return models, nil
}

func outputLimits(req *model.Request, models []catalog.Model) (output, floor int) {
	thinking := req.Reasoning.MaxTokens
	if r := req.Reasoning; r.Effort != "" && r.Effort != "none" || r.Enabled != nil && *r.Enabled {
		thinking = max(thinking, leastThinking)
	}
	if output = req.MaxTokens; output <= 0 {
		output = defaultOutput + max(req.Reasoning.MaxTokens, 0)
		// The service refuses a limit that leaves the prompt no room.
		for _, m := range models {
			output = min(output, cmp.Or(m.MaxOutputTokens, output), cmp.Or(m.ContextLength/4, output))
		}
	}
	output = min(output, mostOutput)
	return output, min(output, floorOutput+max(thinking, 0))
}

// mostTokens takes text by its bytes. Of media only the context length is known.
func mostTokens(in *extent.Input, models []catalog.Model) (int64, error) {
	longest := 0
	for _, m := range models {
		if m.ContextLength <= 0 && in.HasMedia() {
			return 0, fmt.Errorf("the request has media, and the context length of %q is unknown", m.ID)
		}
		longest = max(longest, cmp.Or(m.ContextLength, in.Tokens))
	}
	if in.HasMedia() {
		return int64(longest), nil
	}
	return int64(min(in.Tokens, cmp.Or(longest, in.Tokens))), nil
}
