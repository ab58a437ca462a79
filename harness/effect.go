package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// storedResult is a tool's result in the journal. Its evidence is kept beside it.
type storedResult struct {
	Text  string         `json:"text"`
	Media *model.Message `json:"media,omitempty"`
	Final bool           `json:"final,omitempty"`
}

func store(r tool.Result) storedResult {
	stored := storedResult{Text: r.Text, Final: r.Final}
	if len(r.Media) > 0 {
		stored.Media = &model.Message{Parts: r.Media}
	}
	return stored
}

func (s storedResult) result() tool.Result {
	r := tool.Result{Text: s.Text, Final: s.Final}
	if s.Media != nil {
		r.Media = s.Media.Parts
	}
	return r
}

// replay returns what came of the call before the run was resumed.
func (c *toolCall) replay(recorded *journal.Outcome) (tool.Result, error) {
	c.scope.MarkReplayed()
	switch {
	case recorded.Denial != nil:
		return tool.Result{}, &DeniedError{Tool: recorded.Denial.Tool, Reason: recorded.Denial.Reason}
	case recorded.Err != nil && recorded.Err.Aborted:
		return tool.Result{}, recorded.Err.Err(tool.ErrAborted)
	case recorded.Err != nil:
		return tool.Result{}, recorded.Err.Err()
	}
	stored, err := journal.Value[storedResult](c.slot, recorded)
	result := stored.result()
	result.Evidence = recorded.Evidence
	return result, err
}

// canRepeat reports whether a call whose outcome is unknown can just be made again.
// All that a delegation does is journaled within it.
func (c *toolCall) canRepeat() bool { return c.spec.Repeatable() || c.spec.Delegate != "" }

// inDoubt reports whether the call was begun by an earlier process, which recorded
// nothing more of it.
func (c *toolCall) inDoubt() bool {
	intent, yielded := c.slot.Last(journal.KindIntent), c.slot.Last(journal.KindYielded)
	return intent != nil && (yielded == nil || yielded.Seq < intent.Seq)
}

// recollect returns the result of the call, if it has taken effect before. If that is
// unknown, it returns nil only where making the call again is allowed and safe, or a
// person has said to.
func (c *toolCall) recollect(allowed bool) (*tool.Result, error) {
	if c.repeatsDoubt() {
		return nil, errDoubtedBefore
	}
	var doubt string // names the attempt whose outcome is unknown
	var asked bool
	if c.inDoubt() {
		var err error
		if doubt, asked, err = c.occasion(); err != nil {
			return nil, err
		}
	}
	if c.key != nil {
		earlier, other, err := c.key.lookUp(c)
		if earlier != nil || err != nil {
			return earlier, err
		}
		doubt += other
	}
	if doubt == "" || allowed && c.canRepeat() && !asked {
		return nil, nil
	}
	if c.slot == nil {
		return nil, errors.New("an earlier call with the same business key was cut off and may have taken effect, so it is not made again")
	}
	decision, err := pause(c.scope, c.slot, doubt, c.describe(PauseUnknown), 0)
	switch {
	case err != nil || decision.Approved:
		return nil, err
	case decision.Answer == nil:
		return nil, errors.New("the call was cut off, and it has been decided not to make it again" + because(decision))
	}
	result := tool.Result{Text: string(decision.Answer)}
	if !c.own {
		_ = json.Unmarshal(decision.Answer, &result.Text) // any JSON but a string stays as it is
	}
	c.seen.Ran, c.seen.Writes, c.seen.Once = true, true, c.key == nil
	if !c.inDoubt() { // else the run has counted its intent
		c.scope.Act(c.resources, true).End(nil, c.seen.Once)
	}
	return &result, nil
}

func (c *toolCall) describe(kind PauseKind) Pause {
	return Pause{Kind: kind, Tool: c.spec.Name, Arguments: c.call.Arguments, Effects: c.spec.Does(), Resources: c.resources}
}

// intend records that a write is about to be made. A process that has lost its run
// fails here, and so begins no new effect.
func (c *toolCall) intend() error {
	if c.slot == nil || !c.spec.Does().Has(tool.Write) && c.key == nil {
		return nil
	}
	intent := journal.Outcome{Tool: c.spec.Name, Arguments: c.call.Arguments, Ran: true, Writes: c.spec.Does().Has(tool.Write), Resources: c.resources}
	intent.Once, intent.Step = !c.canRepeat() && c.key == nil, c.step
	return c.key.commit(c.slot, journal.KindIntent, intent, &claim{Owner: c.slot.ID(), RunID: c.scope.ID()})
}

// record commits what came of the call. One that was cut off has no result.
func (c *toolCall) record(result tool.Result, err error) error {
	doubtful := c.seen.Ran && err != nil && mayHaveActed(c.scope, err)
	if c.slot == nil {
		c.key.remember(result, err, doubtful)
		return nil
	}
	if !journal.Final(c.scope, err) {
		// A tool that met a pause has stopped by itself, and runs again as a node does.
		if c.seen.Ran && (engine.Holds(err) && !c.doubted || !c.seen.Writes) || !c.seen.Ran && !c.inDoubt() {
			c.slot.Note(journal.KindYielded, nil)
		}
		c.slot.Interrupt()
		return nil
	}
	outcome := c.seen
	outcome.Tool, outcome.Resources, outcome.Step, outcome.Err = c.spec.Name, c.resources, c.step, journal.ErrorOf(err)
	if !outcome.Writes {
		outcome.Arguments = c.call.Arguments // a write has them in its intent
	}
	var settled *claim // nil frees the business key
	if err != nil {
		outcome.Err.Aborted = errors.Is(err, tool.ErrAborted)
	} else {
		settled = &claim{Result: new(store(result))}
		if outcome.Value, err = journal.Marshal(settled.Result); err != nil {
			return tool.Abort(fmt.Errorf("its result cannot be stored: %w", err))
		}
	}
	if c.key != nil && c.seen.Ran && !doubtful {
		// In a conflict, a person has had another run take the key over.
		if err := c.key.commit(c.slot, journal.KindResult, outcome, settled); !errors.Is(err, run.ErrConflict) {
			return err
		}
	}
	return c.slot.Commit(journal.KindResult, outcome)
}

// withIdempotencyKey returns the context for the tool. A call with neither a business
// key nor a journal leaves it to tool.IdempotencyKey to make one up.
func (c *toolCall) withIdempotencyKey() context.Context {
	switch {
	case c.key != nil:
		return context.WithValue(c.scope, ctxkey.Idempotency{}, ctxkey.Keyed{Scope: c.scope, Key: c.key.name})
	case c.slot != nil:
		return context.WithValue(c.scope, ctxkey.Idempotency{}, ctxkey.Keyed{Scope: c.scope, Key: c.slot.ID()})
	}
	return c.scope
}
