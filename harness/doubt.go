package harness

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/internal/stdjson"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// doubt takes up a call whose tool cannot tell what came of it. A durable run pauses, and the
// intent stays without a result, so the resumed run goes on as it would after a crash.
func (c *toolCall) doubt(cause error) error {
	if !c.spec.Does().Has(tool.Write) {
		return cause
	}
	if c.slot == nil {
		engine.Shared(c.scope, doubtsKey{}, func() *sync.Map { return new(sync.Map) }).Store(c.request(), true)
		return cause
	}
	if !journal.Final(c.scope, cause) {
		return cause
	}
	// The place of the intent in the journal is known only to whoever reads that.
	occasion := run.NewID()
	c.doubted = true
	c.slot.Note(journal.KindDoubt, occasion)
	p := c.describe(PauseUnknown)
	_, err := pause(c.scope, c.slot, occasion, p, 0)
	if err == nil { // it has been decided already, which the resumed run will find
		err = engine.Raise(c.scope, &run.PausedError{ID: pauseID(c.slot, p.Kind, occasion), What: p.what()})
	}
	return fmt.Errorf("%w: %s", err, cause.Error())
}

// occasion names the intent that is in doubt, as the pause for it does. asked says that there has
// been such a pause, whose decision then holds even for a call that a crash would just repeat.
func (c *toolCall) occasion() (name string, asked bool, err error) {
	intent, doubt := c.slot.Last(journal.KindIntent), c.slot.Last(journal.KindDoubt)
	if doubt != nil && doubt.Seq > intent.Seq {
		name, err = doubt.Decode[string]()
		return name, true, err
	}
	return fmt.Sprint(intent.Seq), false, nil
}

// doubtsKey finds the writes of unknown outcome in a run that has no journal, and so cannot ask anybody.
type doubtsKey struct{}

var errDoubtedBefore = fmt.Errorf("an earlier call had the same arguments, so this one is not made: %w", tool.ErrOutcomeUnknown)

// repeatsDoubt leaves alone the application's own effects, whose code has seen the error, and
// tools with a business key, which says better what the same call is.
func (c *toolCall) repeatsDoubt() bool {
	if c.slot != nil || c.own || c.key != nil || !c.spec.Does().Has(tool.Write) {
		return false
	}
	doubts := engine.Shared[doubtsKey, *sync.Map](c.scope, doubtsKey{}, nil)
	if doubts == nil {
		return false
	}
	_, doubted := doubts.Load(c.request())
	return doubted
}

func (c *toolCall) request() journal.Digest {
	return journal.DigestOf(c.spec.Name, stdjson.Canonical(cmp.Or(c.call.Arguments, "{}")))
}
