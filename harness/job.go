package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/watch"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
)

const (
	// pollPause keeps a budget that is short from polling its jobs for every call.
	pollPause = 5 * time.Second
	// longestJob is how long a process listens for the end of a job on behalf of named budgets.
	longestJob = 5 * 24 * time.Hour
)

func init() { journal.Doubt = doubtJob }

// poller is a catalog's optional ability to poll a job, which settles it if it has ended.
type poller interface {
	PollJob(ctx context.Context, ticket model.Ticket)
}

// heldJob is a job whose bound one account holds.
type heldJob struct {
	ticket model.Ticket // empty if its start was lost
	source poller       // nil after a resume
	polled time.Time
	end    *watch.Watch
}

// boundOfBatch is the sum for all the chats, which it tightens. No output limit is lowered
// to fit: the answers would be cut off long after anybody could be told.
func boundOfBatch(ctx context.Context, chats []*model.Request, capped [2]bool) (sum bound, err error) {
	for i, chat := range chats {
		err := checkOpenEnded(chat)
		var b bound
		if err == nil {
			b, err = boundOfChat(ctx, chat, capped)
		}
		if err != nil {
			return sum, fmt.Errorf("request %d: %w", i, err)
		}
		if sum.fixed.add(b.with(b.output), +1); sum.fixed[cost] < 0 || sum.fixed[cost] > math.MaxInt64/2 {
			return sum, errors.New("its cost may run into millions of dollars")
		}
		if chat.MaxTokens = b.output; capped[cost] {
			chat.Routing = chat.Routing.WithMaxPrice(b.ceiling)
		}
	}
	return sum, nil
}

// holdJob has every budget that admitted r expect the end of its job.
func (r *reservation) holdJob(ctx context.Context, resp *model.Response) {
	source, _ := catalog.FromContext(ctx).(poller)
	r.account.books.Lock()
	defer r.account.books.Unlock()
	for a := range r.account.chain() {
		a.holdJob(r.job.Hold, &heldJob{ticket: model.Ticket(resp.ID), source: source}, resp.Usage, r.amount)
	}
	if len(r.shares) > 0 {
		expectInShares(r.shares, r.job.Hold, resp.Usage)
	}
}

// expectInShares lets a poll whose context lacks the named budgets reach them. They outlive
// any context, so a timer keeps the watch.
func expectInShares(shares []*share, hold string, counted model.Usage) {
	var kept atomic.Pointer[time.Timer]
	w := jobs.Expect(hold, counted, func(end jobs.End) {
		for _, s := range shares {
			s.endJob(context.Background(), s.key, hold, model.Job[struct{}]{Usage: end.Whole})
		}
		if timer := kept.Load(); timer != nil {
			timer.Stop()
		}
	})
	kept.Store(time.AfterFunc(longestJob, func() { runtime.KeepAlive(w) }))
}

// holdJob is for a job that a has counted and holds already. It needs the lock.
func (a *account) holdJob(hold string, j *heldJob, counted model.Usage, reserved amount) {
	if a.jobs == nil {
		a.jobs = map[string]*heldJob{}
	}
	held := stillHeld(reserved, counted)
	a.jobs[hold], j.end = j, jobs.Expect(hold, counted, func(end jobs.End) {
		a.books.Lock()
		defer a.books.Unlock()
		a.usage = a.usage.Add(end.Difference)
		a.held.add(held, -1)
		held = stillHeld(reserved, end.Whole)
		a.held.add(held, +1)
		_ = a.checkBound(reserved, end.Whole) // it remembers, and refuses the next call
		if end.Whole.UnpricedCalls == 0 {
			delete(a.jobs, hold)
		}
		a.wakeFirst()
	})
}

// pollJobs polls the jobs of an account that is short, and reports whether there were any.
// It lets go of the lock, but not of its turn.
func (r *reservation) pollJobs(ctx context.Context, a *account) bool {
	if len(a.jobs) == 0 || r.polledJobs == a {
		return false
	}
	r.polledJobs = a
	poll := a.claimPolls(ctx, pollPause)
	if poll == nil {
		return false
	}
	r.joinQueue(a)
	a.books.Unlock()
	defer a.books.Lock()
	poll()
	return true
}

// claimPolls returns what polls the jobs that were not polled within the pause, or nil. It
// needs the lock, and what it returns must not have it.
func (a *account) claimPolls(ctx context.Context, pause time.Duration) func() {
	due := map[model.Ticket]poller{}
	for _, j := range a.jobs {
		if j.source == nil {
			j.source, _ = catalog.FromContext(ctx).(poller)
		}
		if j.source != nil && j.ticket != "" && time.Since(j.polled) >= pause {
			due[j.ticket], j.polled = j.source, time.Now()
		}
	}
	if len(due) == 0 {
		return nil
	}
	a.lookUps++
	return func() {
		pollAll(ctx, due)
		a.books.Lock()
		defer a.books.Unlock()
		a.lookUps--
		a.wakeFirst()
	}
}

func pollAll(ctx context.Context, due map[model.Ticket]poller) {
	askEach(ctx, maps.All(due), func(ctx context.Context, ticket model.Ticket, source poller) {
		defer engine.Recover(new(error)) // a job that cannot be polled stays held
		source.PollJob(ctx, ticket)
	})
}

// doubtJob pauses as for a write. The answer is the name of the job, if it was bought.
func doubtJob(ctx context.Context, slot *journal.Slot, hold, operation string) (name string, again bool, err error) {
	decision, err := pause(ctx, slot, hold, Pause{
		Kind: PauseUnknown, Tool: "start " + operation, Effects: tool.Network | tool.Write,
		Schema: json.RawMessage(`{"type":"string","minLength":1}`),
	}, 0)
	switch {
	case err != nil || decision.Approved:
		return "", decision.Approved, err
	case decision.Answer == nil:
		return "", false, &model.Error{Kind: model.ErrOutcomeUnknown, Message: "it has been decided not to start the job again" + because(decision)}
	}
	err = json.Unmarshal(decision.Answer, &name)
	return name, false, err
}
