package engine

import (
	"time"

	"github.com/agentmesh/agentmesh/internal/jobs"
	"github.com/agentmesh/agentmesh/run"
)

// eventPatience is how long the end of a job waits for its event to be taken. Whoever
// polls may be the very loop that is to take it.
const eventPatience = time.Second

// expect corrects a line of the bill when its job ends, in s and the scopes around it up to
// but not including until. The run's lock must be held.
func (s *Scope) expect(hold string, counted run.Line, until *Scope) {
	r := s.env.run
	if r.shared == nil {
		r.shared = map[any]any{}
	}
	w := jobs.Expect(hold, counted.Usage, func(end jobs.End) {
		quiet := until != nil || !s.Watched()
		r.mu.Lock()
		for at := s; at != nil && at != until; at = at.parent {
			at.ledger.add(run.Line{Agent: counted.Agent, Model: counted.Model, Usage: end.Difference})
			quiet = quiet || at.ledger.retired
		}
		r.mu.Unlock()
		if quiet {
			return
		}
		told := make(chan struct{})
		go func() {
			defer close(told)
			s.Emit(run.Event{Kind: run.CostSettled, Name: counted.Model, GenerationID: string(end.Ticket), Usage: end.Difference})
		}()
		select {
		case <-told:
		case <-time.After(eventPatience):
		}
	})
	r.shared[w] = nil // the watch lasts as long as the run
}

// retire keeps the jobs within s from having events after its last. If the run is resumed,
// they have them there.
func (s *Scope) retire() {
	s.env.run.mu.Lock()
	defer s.env.run.mu.Unlock()
	if s.ledger != nil {
		s.ledger.retired = true
	}
}
