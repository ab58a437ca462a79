package engine

import (
	"github.com/agentmesh/agentmesh/run"
)

// MarkReplayed sets [run.Event.Replayed] in the later events of s.
func (s *Scope) MarkReplayed() { s.replayed = true }

// Watched reports whether anybody gets the events of s.
func (s *Scope) Watched() bool { return s.env.stream != nil || s.env.observed }

// Streamed reports whether a stream wants the text of models as it comes.
func (s *Scope) Streamed() bool { return s.env.stream != nil }

// Emit fills in where e happened, and delivers it to the streams and the host
// around s. It returns once they have taken it. A Path in e is taken as
// relative to s. An event that starts a tool or an item must be the first use of
// its scope.
func (s *Scope) Emit(e run.Event) {
	if s.Watched() {
		s.emit(&e)
	}
}

func (s *Scope) emit(e *run.Event) {
	e.RunID, e.Path, e.Agent = s.ID(), s.pathTo(e.Path), s.agent()
	e.Replayed = e.Replayed || s.replayed
	if s.env.observed && e.Kind != run.TextDelta && e.Kind != run.ReasoningDelta && e.Kind != run.MediaDelta {
		s.env.host.Observe(s, &s.Context, *e)
	}
	s.deliver(e)
}

// Relay gives the streams around s an event of another process, whose host has seen it.
func (s *Scope) Relay(e run.Event) { s.deliver(&e) }

func (s *Scope) deliver(e *run.Event) {
	for l := s.env.stream; l != nil; l = l.outer {
		l.deliver(e)
	}
}

type edge int

const (
	started edge = iota
	finished
)

// edges are the events that a scope emits by itself. Those of a tool or an
// item are left to the caller, which knows more about it.
var edges = [...][2]run.EventKind{
	Pipeline:     {run.PipelineStarted, run.PipelineFinished},
	Node:         {run.NodeStarted, run.NodeFinished},
	Agent:        {run.AgentStarted, run.AgentFinished},
	Undo:         {run.UndoStarted, run.UndoFinished},
	Verification: {run.VerificationStarted, run.VerificationFinished},
}

func (s *Scope) emitEdge(at edge, err error) {
	kind := edges[s.kind][at]
	if kind == "" || !s.Watched() {
		return
	}
	e := run.Event{Kind: kind, Name: s.name, Err: err}
	if at == finished {
		e.Usage = s.Bill().Total()
	}
	s.emit(&e)
}
