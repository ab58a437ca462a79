package run

import (
	"cmp"
	"slices"

	"github.com/agentmesh/agentmesh/model"
)

// Bill is what some work spent, with a line for each agent and model, sorted by
// agent and then by model.
type Bill []Line

// Line is what one agent spent on one model.
type Line struct {
	// Agent is empty for calls that a node made by itself. What an agent's
	// delegates spent stands under their own names.
	Agent string `json:"agent"`
	// Model is the one that answered or, if none did, the one asked for.
	Model string      `json:"model"`
	Usage model.Usage `json:"usage"`
}

// Total returns the sum of all lines.
func (b Bill) Total() model.Usage {
	var total model.Usage
	for i := range b {
		total = total.Add(b[i].Usage)
	}
	return total
}

// ByModel returns the usage of each model.
func (b Bill) ByModel() map[string]model.Usage { return b.by(func(l Line) string { return l.Model }) }

// ByAgent returns the usage of each agent.
func (b Bill) ByAgent() map[string]model.Usage { return b.by(func(l Line) string { return l.Agent }) }

func (b Bill) by(key func(Line) string) map[string]model.Usage {
	sums := map[string]model.Usage{}
	for _, line := range b {
		sums[key(line)] = sums[key(line)].Add(line.Usage)
	}
	return sums
}

// ledger is what has passed the gate within one scope.
type ledger struct {
	bill     Bill
	first    [1]Line // most bills need no more
	tried    bool    // some attempt was made
	answered bool    // some attempt succeeded
	wrote    string  // the first tool that did what must not be done twice

	hold Signal
	// retired is set once the first scope of a watched run has ended.
	retired bool

	toolCalls int
	evidence  []Evidence
	denials   []Denial
}

func (l *ledger) add(line Line) {
	if line.Usage == (model.Usage{}) {
		return
	}
	if l.bill == nil {
		l.first[0], l.bill = line, l.first[:]
		return
	}
	if first := &l.bill[0]; first.Agent == line.Agent && first.Model == line.Model {
		first.Usage = first.Usage.Add(line.Usage)
		return
	}
	i, found := slices.BinarySearchFunc(l.bill, line, func(a, b Line) int {
		return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model))
	})
	if found {
		l.bill[i].Usage = l.bill[i].Usage.Add(line.Usage)
	} else {
		l.bill = slices.Insert(l.bill, i, line)
	}
}

// Bill returns what has been spent within s so far.
func (s *Scope) Bill() Bill {
	s.env.run.mu.Lock()
	defer s.env.run.mu.Unlock()
	if s.ledger == nil {
		return nil
	}
	return slices.Clone(s.ledger.bill)
}

// enter makes an entry in the ledger of s and of every scope around it.
func (s *Scope) enter(entry func(*ledger)) {
	s.env.run.mu.Lock()
	defer s.env.run.mu.Unlock()
	s.enterLocked(entry)
}

func (s *Scope) enterLocked(entry func(*ledger)) {
	for ; s != nil; s = s.parent {
		if s.ledger == nil {
			s.ledger = &ledger{}
		}
		entry(s.ledger)
	}
}
