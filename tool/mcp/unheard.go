package mcp

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/serve"
)

// unheardFor is how long a call is taken for the repeat of one that lost its connection.
const unheardFor = 10 * time.Minute

// unheard has the runs that go on though their callers never learnt of them. A caller that asks
// the same again gets that run, and does not pay for another.
type unheard struct {
	runs sync.Map // journal.Digest of a request to *serve.Run
}

func requestOf(subject, pipeline string, input json.RawMessage) journal.Digest {
	return journal.DigestOf(subject, pipeline, stdjson.Canonical(string(input)))
}

// keepOnHangUp keeps r if connected ends before stop is called. forget also takes that back.
func (u *unheard) keepOnHangUp(connected context.Context, request journal.Digest, r *serve.Run) (stop func() bool, forget func()) {
	drop := func() { u.runs.CompareAndDelete(request, r) }
	keep := sync.OnceFunc(func() {
		u.runs.Store(request, r)
		time.AfterFunc(unheardFor, drop)
	})
	stop = context.AfterFunc(connected, keep)
	return stop, func() {
		if !stop() {
			keep() // it may not have finished
			drop()
		}
	}
}

// take returns nil if there is none.
func (u *unheard) take(request journal.Digest) *serve.Run {
	kept, _ := u.runs.LoadAndDelete(request)
	r, _ := kept.(*serve.Run)
	return r
}
