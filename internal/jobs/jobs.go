// Package jobs is what the parts of the gate share about remote jobs.
//
// The start of a job is settled as calls of unknown cost, under the id of its hold. That
// id is chosen before the request is sent, and ends the ticket. Each bill, budget and
// journal that has counted those calls expects the end by itself, and corrects only itself.
package jobs

import (
	"context"
	"slices"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/watch"
	"github.com/agentmesh/agentmesh/model"
)

// Of returns the job that req stands for at the gate, or nil.
func Of(ctx context.Context, req *model.Request) *model.Purchase {
	if len(req.Messages) > 0 { // which spares a chat the search
		return nil
	}
	if call, ok := ctx.Value(ctxkey.Call{}).(*model.Call); ok {
		return call.Job
	}
	return nil
}

// Unpriced is the usage of so many calls whose cost is not known.
func Unpriced(calls int) model.Usage { return model.Usage{ModelCalls: calls, UnpricedCalls: calls} }

// End is a job's end, as it bears on one who has counted the job.
type End struct {
	Ticket model.Ticket
	Status model.JobStatus
	// Whole is the job's usage, and Difference what that adds to what was counted.
	Whole, Difference model.Usage
}

// Expect calls correct when the job with this hold is first seen to have ended, and once
// more if its cost shows only later. The caller must keep the watch for as long as it cares.
func Expect(hold string, counted model.Usage, correct func(End)) *watch.Watch {
	heard := false
	return watch.For(hold, func(job model.Job[struct{}]) bool {
		if end := EndOf(job, counted); !heard || end.Whole.UnpricedCalls == 0 {
			heard, counted = true, end.Whole
			correct(end)
		}
		return counted.UnpricedCalls == 0
	})
}

// EndOf compares a job that has ended with what has been counted of it.
func EndOf(job model.Job[struct{}], counted model.Usage) End {
	whole := job.Usage
	whole.ModelCalls = counted.ModelCalls
	if whole.UnpricedCalls > 0 {
		// What part of a bill is known is taken once.
		if whole.UnpricedCalls = counted.UnpricedCalls; counted.TotalTokens > 0 || counted.Cost.Sign() > 0 {
			whole = counted
		}
	}
	difference, _ := Minus(whole, counted)
	return End{job.Ticket, job.Status, whole, difference}
}

// Minus returns u less part. Its error is that of a cost out of range.
func Minus(u, part model.Usage) (model.Usage, error) {
	cost, err := u.Cost.Sub(part.Cost)
	return model.Usage{
		ModelCalls:       u.ModelCalls - part.ModelCalls,
		PromptTokens:     u.PromptTokens - part.PromptTokens,
		CompletionTokens: u.CompletionTokens - part.CompletionTokens,
		TotalTokens:      u.TotalTokens - part.TotalTokens,
		CachedTokens:     u.CachedTokens - part.CachedTokens,
		CacheWriteTokens: u.CacheWriteTokens - part.CacheWriteTokens,
		ReasoningTokens:  u.ReasoningTokens - part.ReasoningTokens,
		UnpricedCalls:    u.UnpricedCalls - part.UnpricedCalls,
		Cost:             cost,
	}, err
}

// Excess returns u less part, and whether u can be a sum that includes part.
func Excess(u, part model.Usage) (model.Usage, bool) {
	d, err := Minus(u, part)
	return d, err == nil && slices.Min([]int{
		d.Cost.Sign(), d.ModelCalls, d.PromptTokens, d.CompletionTokens, d.TotalTokens,
		d.CachedTokens, d.CacheWriteTokens, d.ReasoningTokens, d.UnpricedCalls,
	}) >= 0
}
