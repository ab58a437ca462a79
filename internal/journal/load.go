package journal

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// Call is a recorded attempt of a model call, or a recorded tool call.
type Call struct {
	engine.Past
	// Held is the most that it may have cost beyond its usage.
	Held Amount
	// Step is as in an [Outcome].
	Step bool

	seq    int
	charge Charge // as it was begun
	billed bool
	job    *purchase
	// changed says that a tool has, or may have, written, and once that it must not again.
	changed, once bool
}

// loader builds the tree of slots from a journal.
type loader struct {
	*Journal
	// latest is the child of each slot that has the last entry.
	latest        map[*Slot]*Slot
	began, lastAt time.Time
	jobs          map[string]*Call // by hold
}

func (j *Journal) load(ctx context.Context) error {
	entries, err := j.Store.Entries(ctx, j.RunID, 0)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		j.crew.after = entries[len(entries)-1].Position
	}
	return j.build(entries)
}

// build adds entries to what the root has.
func (j *Journal) build(entries []run.Entry) error {
	j.slots = map[string]*Slot{}
	j.Root.walk(func(s *Slot) { j.slots[s.key] = s })
	l := loader{Journal: j, latest: map[*Slot]*Slot{}, jobs: map[string]*Call{}}
	all := make([]Entry, len(entries))
	for i, stored := range entries {
		s := j.Root
		if stored.Key != "" {
			s = l.slot(stored.Parent + "/" + stored.Key)
		}
		all[i] = Entry{stored, j.size + i, s}
		if err := l.add(&all[i]); err != nil {
			return err
		}
	}
	j.size += len(entries)
	l.endSession()
	for _, s := range j.slots {
		if slices.ContainsFunc(s.calls, func(c *Call) bool { return c.changed }) || s.job != nil && !s.job.failed() {
			s.markWrite()
		}
	}
	j.calls = inOrder(j.calls)
	return nil
}

// inOrder sorts calls, and leaves out those that others have taken the place of.
func inOrder(calls []*Call) []*Call {
	calls = slices.DeleteFunc(calls, func(c *Call) bool { return c.seq < 0 })
	slices.SortStableFunc(calls, func(a, b *Call) int { return a.seq - b.seq })
	return calls
}

func (l *loader) slot(key string) *Slot {
	if s := l.slots[key]; s != nil {
		return s
	}
	slash := max(strings.LastIndexByte(key, '/'), 0)
	parent := l.slot(key[:slash])
	s := parent.newChild(key[slash+1:])
	if parent.children == nil {
		parent.children = map[string]*Slot{}
	}
	parent.children[s.name], l.slots[key] = s, s
	return s
}

func (l *loader) add(e *Entry) (err error) {
	s := e.Slot
	s.entries = append(s.entries, e)
	for at := s; at.parent != nil; at = at.parent {
		l.latest[at.parent] = at
	}
	switch e.Kind {
	case KindSession:
		l.endSession()
		if l.began = e.At; l.Sessions == 0 {
			var rules Rules
			rules, err = e.Decode[Rules]()
			l.Spread = rules.Spread
		}
	case KindAsked:
		l.asked, l.Stalls = new(asking), 0
		return decodeInto(e, l.asked) // it is no time at work
	case KindEnd:
		err = l.addEnd(e)
	case KindAttempt, KindBilled:
		err = l.addCharge(e)
	case KindCorrected:
		err = addCorrection(e)
	case KindJob, KindJobEnd:
		err = l.addJob(e)
	case KindIntent, KindResult:
		err = l.addOutcome(e)
	case KindYielded:
		// A tool that stopped at a pause will be called again, and is one call.
		if n := len(s.calls); n > 0 && s.calls[n-1].Tool != "" && !s.calls[n-1].billed {
			*s.calls[n-1] = Call{seq: -1, billed: true}
		}
	case KindPause:
		l.hasPauses = true
	}
	switch l.lastAt = e.At; e.Kind {
	case KindSession:
		l.Sessions++
		l.Stalls++
	case KindResult, KindNode, KindUndone, KindEnd:
		l.Stalls = 0
	}
	return err
}

// endSession counts a process's time up to its last entry, so not that of a pause
// or of a crash that nobody noticed.
func (l *loader) endSession() {
	if !l.began.IsZero() {
		l.Elapsed += max(l.lastAt.Sub(l.began), 0)
	}
}

// addEnd forgets the failed calls that a failed run did not get past. Whoever
// resumes it wants them made again.
func (l *loader) addEnd(e *Entry) error {
	end, err := e.Decode[struct {
		Status run.Status `json:"status"`
	}]()
	if end.Status != run.Suspended {
		l.asked = nil
	}
	if err != nil || end.Status != run.Failed && end.Status != run.Cancelled {
		return err
	}
	for _, s := range l.latest {
		if s.job != nil && s.job.ticket != "" && s.job.failed() {
			s.job = nil
		}
		if result := s.Last(KindResult); result != nil {
			if outcome, _ := result.Decode[Outcome](); outcome.Err != nil && !outcome.Once {
				// An error from anything but the tool leaves an intent in doubt.
				s.entries = slices.DeleteFunc(s.entries, func(e *Entry) bool { return e.Kind == KindResult || e.Kind == KindIntent && outcome.Ran })
			}
		}
	}
	return nil
}

// addCharge takes an attempt for one of unknown cost until it is billed.
func (l *loader) addCharge(e *Entry) error {
	charge, err := e.Decode[Charge]()
	if err != nil {
		return err
	}
	s := e.Slot
	s.attempts = max(s.attempts, charge.Number)
	i := slices.IndexFunc(s.calls, func(c *Call) bool { return c.charge.Number == charge.Number })
	if i < 0 {
		// A whole that has attempts of its own is not one more.
		if n := len(s.calls); n > 0 && s.calls[n-1].charge.Whole && !s.calls[n-1].billed && !charge.Whole {
			s.calls[n-1].seq = -1
		}
		i = len(s.calls)
		l.addCall(s, &Call{charge: charge})
	}
	c := s.calls[i]
	c.seq, c.billed, c.charge.Generation = e.Seq, e.Kind == KindBilled, charge.Generation
	if !c.billed {
		charge.Usage = jobs.Unpriced(max(charge.Calls, 1))
	}
	c.Line = run.Line{Agent: c.charge.Agent, Model: cmp.Or(charge.Model, c.charge.Model)}
	if c.setUsage(charge.Usage); c.charge.Hold != "" {
		l.addPurchase(s, c)
	}
	return nil
}

// setUsage leaves the rest of the reservation held, unless the cost is known.
func (c *Call) setUsage(usage model.Usage) {
	c.Line.Usage, c.Held = usage, Amount{}
	if reserved := c.charge.Reserved; usage.UnpricedCalls > 0 {
		c.Held.Cost = money.FromPico(max(money.Pico(reserved.Cost)-money.Pico(usage.Cost), 0))
		if usage.TotalTokens == 0 {
			c.Held.Tokens = reserved.Tokens
		}
	}
}

func addCorrection(e *Entry) error {
	found, err := e.Decode[Charge]()
	for _, c := range e.Slot.calls {
		if c.charge.Generation == found.Generation && c.Line.Usage.UnpricedCalls > 0 {
			if c.Line.Usage, c.Held.Cost = c.Line.Usage.Add(found.Usage), (model.USD{}); c.Line.Usage.TotalTokens > 0 {
				c.Held.Tokens = 0
			}
			break
		}
	}
	return err
}

func (l *loader) addCall(s *Slot, c *Call) {
	s.calls, l.calls = append(s.calls, c), append(l.calls, c)
}

func (l *loader) addOutcome(e *Entry) error {
	// Most of a result is its value, which can wait until it is asked for.
	o, err := e.Decode[struct {
		Outcome
		Value skipValue `json:"value"`
	}]()
	if err != nil || o.Tool == "" {
		return err
	}
	s := e.Slot
	// A result takes the place of its intent.
	if n := len(s.calls); e.Kind == KindIntent || n == 0 || s.calls[n-1].billed {
		l.addCall(s, &Call{})
	}
	ended := e.Kind == KindResult
	*s.calls[len(s.calls)-1] = Call{
		Tool: o.Tool, Ran: o.Ran, Resources: o.Resources, Writes: o.Writes, Once: o.Once && ended, Evidence: o.Evidence, Denial: o.Denial,
		Step: o.Step, seq: e.Seq, billed: ended, once: o.Once,
		// A tool that returns an error of its own is taken at its word.
		changed: o.Ran && o.Writes && (o.Err == nil || o.Once),
	}
	return nil
}

func (s *Slot) markWrite() {
	for ; s.parent != nil && !s.writes; s = s.parent {
		s.writes = true
		s.parent.unvisited++
	}
}

type skipValue struct{}

func (*skipValue) UnmarshalJSON([]byte) error { return nil }
