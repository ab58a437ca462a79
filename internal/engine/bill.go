package engine

import (
	"cmp"
	"slices"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// ledger is what has passed the gate within one scope.
type ledger struct {
	bill     run.Bill
	first    [1]run.Line // most bills need no more
	tried    bool        // some attempt was made
	answered bool        // some attempt succeeded
	wrote    string      // the first tool that did what must not be done twice

	hold run.Signal
	// retired is set once the first scope of a watched run has ended.
	retired bool

	toolCalls int
	facts     []fact
	denials   []run.Denial
}

func (l *ledger) add(line run.Line) {
	if l.bill == nil && line.Usage != (model.Usage{}) {
		l.bill = l.first[:0]
	}
	l.bill = AddLine(l.bill, line)
}

// AddLine adds line to bill, in place as append does, and keeps its order.
func AddLine(bill run.Bill, line run.Line) run.Bill {
	if line.Usage == (model.Usage{}) {
		return bill
	}
	i, found := 0, len(bill) > 0 && bill[0].Agent == line.Agent && bill[0].Model == line.Model
	if !found {
		i, found = slices.BinarySearchFunc(bill, line, func(a, b run.Line) int {
			return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(a.Model, b.Model))
		})
	}
	if !found {
		return slices.Insert(bill, i, line)
	}
	bill[i].Usage = bill[i].Usage.Add(line.Usage)
	return bill
}

// Bill returns what has been spent within s so far.
func (s *Scope) Bill() run.Bill {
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
