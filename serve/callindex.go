package serve

import (
	"encoding/json"
	"hash/maphash"
	"iter"

	"github.com/agentmesh/agentmesh/run"
)

// storedCall is an exchange whose first messages are those of an earlier one. An agent sends
// its whole history with each turn, which is so stored once.
type storedCall struct {
	Exchange
	// Kept is how many messages it has from the call of the event Base, which stored the last of them.
	Base int64 `json:"base,omitempty"`
	Kept int   `json:"kept,omitempty"`
}

// pendingCall is a call whose event has no id yet, and that of its base may have none either.
type pendingCall struct {
	storedCall
	id, base *int64
}

func (c *pendingCall) numbered(id int64) *storedCall {
	if *c.id = id; c.base != nil {
		c.Base = *c.base
	}
	return &c.storedCall
}

// history is the hash of a message and all before it.
type history uint64

var historySeed = maphash.MakeSeed()

func (before history) with(m Message) history {
	var h maphash.Hash
	h.SetSeed(historySeed)
	maphash.WriteComparable(&h, before)
	maphash.WriteComparable(&h, m.Role)
	for _, part := range m.Parts {
		maphash.WriteComparable(&h, part)
	}
	return history(h.Sum64())
}

// callIndex has, for each history that a run has stored, the id of the event that stored its last message.
type callIndex map[history]*int64

func (index callIndex) add(x *run.Exchange) *pendingCall {
	call := &pendingCall{Answer: messageOf(x.Answer), id: new(int64)}
	var h history
	for _, sent := range x.Messages {
		m := messageOf(sent)
		if h = h.with(m); index[h] != nil {
			call.base, call.Kept = index[h], call.Kept+1
		} else {
			index[h], call.Messages = call.id, append(call.Messages, m)
		}
	}
	return call
}

// load adds the calls of earlier tenures, which come in order.
func (index callIndex) load(stored iter.Seq2[run.Document, error]) error {
	type position struct {
		event    int64
		messages int
	}
	histories := map[position]history{}
	for doc, err := range stored {
		var call storedCall
		if err == nil {
			err = json.Unmarshal(doc.Data, &call)
		}
		if err != nil {
			return err
		}
		id, h := numberOf(doc), histories[position{call.Base, call.Kept}]
		for i, m := range call.Messages {
			h = h.with(m)
			index[h], histories[position{id, call.Kept + i + 1}] = &id, h
		}
	}
	return nil
}
