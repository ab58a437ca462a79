package harness

import (
	"context"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/model"
)

// storedJob is a job whose bound a named budget holds. Whoever finds it in the balance and
// takes it out lands its cost, which is what makes that happen once.
type storedJob struct {
	// Ticket is empty if the process that started it never stored one.
	Ticket   model.Ticket `json:"ticket,omitempty"`
	Counted  model.Usage  `json:"counted"`
	Reserved amount       `json:"reserved"`
	// Polled is when a budget that was short last set out to poll it, and Busy how long
	// others wait for that.
	Polled time.Time `json:"polled,omitzero"`
	Busy   time.Time `json:"busy,omitzero"`
	// Ends counts how often it was seen to have ended with its cost unknown.
	Ends int `json:"ends,omitempty"`
}

// EndJob is told of a job's end by [model.EndJob]. Other processes may have started the job.
func (r *rules) EndJob(ctx context.Context, hold string, job model.Job[struct{}]) {
	for _, b := range r.stored() {
		if key, err := b.key(); err == nil {
			b.endJob(context.WithoutCancel(ctx), key, hold, job)
		}
	}
}

func (b NamedBudget) endJob(ctx context.Context, key, hold string, job model.Job[struct{}]) {
	_ = b.update(ctx, key, func(state *balance) bool { // else it stays held until it is polled again
		if _, staked := state.InFlight[hold]; staked { // its process died before it could say so
			state.abandon(hold)
		}
		j, held := state.Jobs[hold]
		if !held {
			return false
		}
		end := jobs.EndOf(job, j.Counted)
		state.Usage = state.Usage.Add(end.Difference)
		state.Held.add(stillHeld(j.Reserved, j.Counted), -1)
		state.Held.add(stillHeld(j.Reserved, end.Whole), +1)
		j.Counted, j.Ends = end.Whole, j.Ends+1
		if state.Jobs[hold] = j; end.Whole.UnpricedCalls == 0 || j.Ends >= maxLookUps {
			delete(state.Jobs, hold)
		}
		return true
	})
}

// claimPolls is claimLookUps for the jobs that have not been polled since a call began to ask.
func (b *balance) claimPolls(ctx context.Context, asked time.Time) (due map[model.Ticket]poller, underWay bool) {
	source, able := catalog.FromContext(ctx).(poller)
	due, now := map[model.Ticket]poller{}, time.Now()
	for hold, j := range b.Jobs {
		if able && j.Ticket != "" && j.Polled.Before(asked.Add(-pollPause)) {
			j.Polled, j.Busy = now, now.Add(lookUpTimeout)
			b.Jobs[hold], due[j.Ticket] = j, source
		}
		underWay = underWay || now.Before(j.Busy)
	}
	return due, underWay
}

// pollJobs polls the claimed jobs. Those that have ended are settled through [rules.EndJob].
func (s *share) pollJobs(ctx context.Context, due map[model.Ticket]poller) {
	if len(due) == 0 {
		return
	}
	pollAll(ctx, due)
	_ = s.update(context.WithoutCancel(ctx), s.key, func(state *balance) bool { // else the claims run out
		for hold, j := range state.Jobs {
			if due[j.Ticket] != nil {
				j.Busy = time.Time{}
				state.Jobs[hold] = j
			}
		}
		return true
	})
}
