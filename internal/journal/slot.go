package journal

import (
	"context"
	"iter"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/run"
)

// Slot is one place in a run. What was recorded in it does not change while the
// run goes on. Within, Child, At, Last, Below and Result take a nil slot, which is that of a
// run with no journal.
type Slot struct {
	journal *Journal
	parent  *Slot
	name    string
	key     string

	entries  []*Entry
	calls    []*Call
	children map[string]*Slot
	writes   bool // at or below it
	isModel  bool
	whole    bool // one worker does all its work
	// job is what the start in s has bought or was given, and request the digest of that.
	job     *purchase
	request string

	// Guarded by the journal's lock.
	taken map[string]int
	// unvisited counts the children with writes that the replay has yet to come to.
	unvisited            int
	attempts             int
	claimed, interrupted bool
	// declined says that a worker could not come to the parts here.
	declined bool
	// idle are the lanes for parts here that have none out, of all the lanes that there are.
	idle  []*lane
	lanes int
}

// From returns the innermost slot of ctx, or nil if its run has no journal.
func From(ctx context.Context) *Slot {
	s, _ := ctx.Value(ctxkey.Journal{}).(*Slot)
	return s
}

// Within returns the context for the work of s.
func (s *Slot) Within(ctx context.Context) context.Context {
	if s == nil {
		return ctx
	}
	return context.WithValue(ctx, ctxkey.Journal{}, s)
}

// Journal returns the journal that s belongs to.
func (s *Slot) Journal() *Journal { return s.journal }

// Key names s within its run, the same way in every process.
func (s *Slot) Key() string { return s.key }

// ID names s among all runs.
func (s *Slot) ID() string { return DigestOf(s.journal.RunID, s.key).String() }

// Child returns the next slot of this name within s.
func (s *Slot) Child(name string) *Slot {
	if s == nil {
		return nil
	}
	child, _ := s.next(url.PathEscape(name))
	return child
}

// At returns the slot of this name within s, for a name that is used only once.
func (s *Slot) At(name string) *Slot {
	if s == nil {
		return nil
	}
	if child := s.children[name]; child != nil {
		return child
	}
	return s.newChild(name)
}

func (s *Slot) next(name string) (child *Slot, recorded bool) {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	if s.taken == nil {
		s.taken = map[string]int{}
	}
	s.taken[name]++
	name += "#" + strconv.Itoa(s.taken[name])
	if child, recorded = s.children[name]; !recorded {
		return s.newChild(name), false
	}
	if child.writes {
		s.unvisited--
	}
	return child, true
}

func (s *Slot) newChild(name string) *Slot {
	return &Slot{journal: s.journal, parent: s, name: name, key: s.key + "/" + name}
}

// Last returns the latest recorded entry of a kind in s itself, or nil.
func (s *Slot) Last(kind string) *Entry {
	if s == nil {
		return nil
	}
	for _, e := range slices.Backward(s.entries) {
		if e.Kind == kind {
			return e
		}
	}
	return nil
}

// Recorded yields the slots that were recorded directly within s, in no order.
func (s *Slot) Recorded() iter.Seq[*Slot] { return maps.Values(s.children) }

// Below returns the recorded entries of a kind at or below s, in their order.
func (s *Slot) Below(kind string) (found []*Entry) {
	if s == nil {
		return nil
	}
	s.walk(func(s *Slot) {
		if e := s.Last(kind); e != nil {
			found = append(found, e)
		}
	})
	slices.SortFunc(found, func(a, b *Entry) int { return a.Seq - b.Seq })
	return found
}

func (s *Slot) walk(visit func(*Slot)) {
	visit(s)
	for _, child := range s.children {
		child.walk(visit)
	}
}

// Claim sets a flag that this process keeps for s, and reports whether that changed it.
func (s *Slot) Claim(claimed bool) bool {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	changed := s.claimed != claimed
	s.claimed = claimed
	return changed
}

// Interrupt notes that some work in s came to no result because it was stopped.
// It takes a nil slot.
func (s *Slot) Interrupt() {
	if s == nil {
		return
	}
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	for ; s != nil; s = s.parent {
		s.interrupted = true
	}
}

// WasInterrupted reports whether that happened at or below s.
func (s *Slot) WasInterrupted() bool {
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	return s.interrupted
}

// Yield records that the call in s was stopped, and left nothing half done.
func (s *Slot) Yield() {
	s.Interrupt()
	s.Note(KindYielded, nil)
}

// Note adds an entry to the next commit. Nothing is lost by a crash before that
// but work that is safe to do again.
func (s *Slot) Note(kind string, data any) {
	e := s.entry(kind, data)
	s.journal.mu.Lock()
	defer s.journal.mu.Unlock()
	s.journal.pending = append(s.journal.pending, e)
}

// Commit returns once an entry is stored, with the documents. Its error is
// [run.ErrConflict], or else a signal, and then the run has been cancelled.
func (s *Slot) Commit(kind string, data any, documents ...run.Document) error {
	b := run.Batch{Documents: documents}
	if len(documents) > 0 {
		b.Entries = []run.Entry{s.entry(kind, data)}
	} else {
		s.Note(kind, data)
	}
	if kind == KindPause {
		s.journal.mu.Lock()
		s.journal.hasPauses = true
		s.journal.mu.Unlock()
	}
	return s.journal.flush(b)
}
