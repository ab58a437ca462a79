package extent

import (
	"context"
	"sync"

	"github.com/agentmesh/agentmesh/model"
)

// Meter measures the requests of one conversation, and reads a text only the first
// time that it stands in its place. It still visits every part, since the caller may
// have replaced any. The zero value is ready, and safe for concurrent use.
type Meter struct {
	mu    sync.Mutex
	known memo
}

// MeterKey finds the *[Meter] of the agent that is calling a model.
type MeterKey struct{}

// MeterOf returns the meter of ctx, or nil.
func MeterOf(ctx context.Context) *Meter {
	m, _ := ctx.Value(MeterKey{}).(*Meter)
	return m
}

// Of returns what [Of] does. It takes a nil m.
func (m *Meter) Of(req *model.Request) *Input {
	if m == nil || !m.mu.TryLock() {
		return Of(req)
	}
	defer m.mu.Unlock()
	m.known.next = 0
	return measure(req, &m.known)
}

// memo holds the texts of the last request, in the order of their measuring.
type memo struct {
	texts []measured
	next  int
}

type measured struct {
	text string
	size int
}

// size takes a nil m.
func (m *memo) size(s string) int {
	if m == nil {
		return size(s)
	}
	if m.next == len(m.texts) {
		m.texts = append(m.texts, measured{})
	}
	last := &m.texts[m.next]
	m.next++
	// Strings never change, and two at one address are compared without being read.
	if last.text != s {
		last.size = size(s)
	}
	last.text = s
	return last.size
}
