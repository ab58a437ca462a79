package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/ctxkey"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/extent"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/run"
)

// job is one run of an agent.
type job struct {
	*Agent
	scope     *engine.Scope
	task      *Task
	shape     *shape // nil if the answer is free text
	tools     toolbox
	withholds bool // some of the tools, by policy

	turns, rejections int

	history []model.Message
	first   int // in history, of the task's own messages
	lasting int // in history, of the first message that may hold media that expires
	req     model.Request
	reply   model.Response // to req; kept here, since every run that waits pays for its stack
	asking  asking
	// In a durable run, a request is known by all the tools that the agent has, and
	// not by those that policy offers at the time.
	durable  *journal.Conversation
	allTools []model.ToolSpec

	floor     *floor     // nil without a conversation
	compactor *compactor // nil unless the agent compacts
}

// asking is the context for the calls of the model. It holds what they keep from one
// turn to the next.
type asking struct {
	context.Context
	keep  ctxkey.Keep
	meter extent.Meter
}

func (a *asking) Value(key any) any {
	switch key.(type) {
	case ctxkey.Scratch:
		return &a.keep
	case extent.MeterKey:
		return &a.meter
	}
	return a.Context.Value(key)
}

// draft is an answer that has yet to be checked.
type draft struct {
	text      string
	media     []model.Part
	citations []model.Citation
	// byTool tells an answer that a tool gave from one that the model wrote.
	byTool bool
}

// privacyKey carries an agent's privacy settings to the agents that it calls,
// since they are handed its data.
type privacyKey struct{}

func (a *Agent) run(ctx context.Context, task *Task, shape *shape) (res Result, err error) {
	inherited, _ := ctx.Value(privacyKey{}).(routing.Preferences)
	route := inherited.Merge(a.cfg.Routing).Merge(task.Routing)
	if private := route.Privacy(); !private.IsZero() {
		ctx = context.WithValue(ctx, privacyKey{}, private)
	}
	scope, err := engine.Begin(ctx, engine.Agent, a.name, engine.Options{Host: a.host.Load()})
	if err != nil {
		return Result{}, a.wrap(err)
	}
	defer func() { scope.End(err) }()

	began := time.Now()
	j := &job{Agent: a, scope: scope, task: task, shape: shape}
	answer, err := j.work(route)
	if err = scope.Conclude(err); err != nil {
		answer = draft{}
	}

	res = Result{Output: answer.text, Media: answer.media, Citations: answer.citations, Bill: scope.Bill(), RunID: scope.ID(), SessionID: j.req.SessionID,
		Record: scope.Record()}
	res.Metrics.Duration = time.Since(began)
	res.Messages, res.Usage = slices.Clip(j.history[j.first:]), res.Bill.Total()
	if err == nil {
		return res, nil
	}
	if limit, own := err.(*TurnLimitError); own { //nolint:errorlint // a wrapped one is a delegate's
		limit.Messages, limit.Usage = res.Messages, res.Usage
	}
	return res, a.wrap(err)
}

var enterAgent = engine.EnterAgent.(func(*engine.Scope, harness.Budget) (_ context.Context, leave func(), err error))

// work does the task within the agent's own rules.
func (j *job) work(route routing.Preferences) (_ draft, err error) {
	defer engine.Recover(&err) // guardrails and prompts are the user's code
	ctx, leave, err := enterAgent(j.scope, j.cfg.Budget)
	defer leave()
	if err == nil && ctx != j.scope {
		j.scope, err = engine.Begin(ctx, engine.Group, "", engine.Options{})
		defer func() { err = j.scope.Conclude(err) }() // before leave ends the context
	}
	if err == nil {
		err = j.prepare(route)
	}
	if err != nil {
		return draft{}, err
	}
	if j.task.Conversation != (Conversation{}) {
		return j.converse()
	}
	return j.answer()
}

// answer asks for drafts until one is accepted.
func (j *job) answer() (_ draft, err error) {
	defer engine.Recover(&err) // before a conversation stores what was done
	j.asking.Context = j.scope
	for {
		d, err := j.draft()
		if err != nil {
			return draft{}, err
		}
		violation, err := j.check(&d)
		if violation == nil {
			return d, err
		}
		if !j.reject(d.text, violation) {
			return draft{}, cmp.Or[error](err, violation)
		}
	}
}

// reject withdraws a draft and, if there is a retry left, tells the model why.
func (j *job) reject(text string, violation *guardrail.ViolationError) (retry bool) {
	j.rejections++
	violation.Output, violation.Attempts = text, j.rejections
	j.scope.Emit(run.Event{Kind: run.DraftWithdrawn, Name: violation.Guardrail, Text: violation.Reason})
	if retry = j.rejections <= j.task.MaxRetries; retry {
		j.history = append(j.history, model.User(j.prompts.Rejected(violation)))
	}
	return retry
}

// prepare builds the first request, and refuses a faulty task before anything
// is spent on it.
func (j *job) prepare(route routing.Preferences) (err error) {
	task := j.task
	const roomToGrow = 8
	j.history = make([]model.Message, 0, len(j.system)+len(task.Messages)+roomToGrow)
	j.history, j.first = append(append(j.history, j.system...), task.Messages...), len(j.system)
	if task.Description != "" || task.ExpectedOutput != "" || len(task.Attachments) > 0 {
		j.history = append(j.history, model.User(j.prompts.Task(task.Description, task.ExpectedOutput), task.Attachments...))
	}
	switch {
	case len(j.history) == len(j.system):
		return errors.New("the task is empty: give it a Description")
	case task.MaxRetries < 0:
		return errors.New("the task's MaxRetries is negative")
	case slices.Contains(task.Guardrails, nil):
		return errors.New("a guardrail of the task is nil")
	case slices.ContainsFunc(task.Verifiers, func(v harness.Verifier) bool { return v.Verify == nil }):
		return errors.New("a verifier of the task has no function")
	}
	if j.tools, err = j.Agent.tools.with(task.Tools); err != nil {
		return err
	}
	j.req = model.Request{
		Model: j.configuredModel(), Routing: route, Options: j.cfg.Options.Merge(task.Options),
		ToolChoice: task.ToolChoice, SessionID: task.SessionID,
	}
	if j.req.SessionID == "" && task.Conversation.Store == nil {
		j.req.SessionID, err = journal.Memo(j.scope, "session", [2]string{j.name, task.Description}, newSessionID)
	}
	j.req.Tools = j.tools.offered
	err = errors.Join(err, route.Validate(), j.askForShape(), j.offerGivingUp())
	if j.allTools = j.req.Tools; journal.From(j.scope) != nil {
		j.durable = new(journal.Conversation)
	}
	if j.cfg.Compact.enabled {
		j.compactor = j.newCompactor()
	}
	j.hideDeniedTools()
	return err
}

func newSessionID(context.Context) (string, error) { return run.NewID(), nil }

// ask chooses the model and the messages for the next turn, and makes the call.
func (j *job) ask() error {
	if err := j.noteExpired(); err != nil {
		return err
	}
	j.req.Messages = j.view()
	if err := j.route(); err != nil {
		return err
	}
	if j.turns == 1 && j.floor.heardOthers(j.req.Model) {
		j.dropReasoning()
	}
	if j.compactor != nil {
		return j.completeWithin()
	}
	return j.complete()
}

// complete sends the request as it stands, and sets the reply.
func (j *job) complete() (err error) {
	var ctx context.Context = &j.asking
	if j.durable != nil {
		ctx = j.durable.Identify(ctx, &j.req, j.allTools)
	}
	j.reply, err = harness.Complete(ctx, j.chat, &j.req)
	return err
}

func (j *job) configuredModel() string { return cmp.Or(j.task.Model, j.cfg.Model) }

// draft lets the model call tools until it answers.
func (j *job) draft() (draft, error) {
	turns := cmp.Or(j.cfg.MaxTurns, defaultMaxTurns)
	var steps []step
	for range turns {
		if err := j.ask(); err != nil {
			return draft{}, err
		}
		said, err := j.hear(&j.reply)
		if err != nil {
			return draft{}, err
		}
		if steps = appendSteps(steps[:0], said); len(steps) == 0 {
			return draft{text: wordsOf(said), media: said.Media(), citations: said.Citations()}, nil
		}
		if answer, final, err := j.callTools(steps); final || err != nil {
			return draft{text: answer.Text, media: append(said.Media(), answer.Media...), byTool: true}, err
		}
	}
	return draft{}, &TurnLimitError{Turns: turns}
}

// hear adds a reply to the history, and returns its message if that is whole.
func (j *job) hear(resp *model.Response) (model.Message, error) {
	j.req.ToolChoice = model.ToolChoice{}
	if resp.FinishReason.CutShort() || resp.Refusal != "" {
		j.keepSaid(resp.Message)
		return model.Message{}, &IncompleteError{resp.FinishReason, resp.Refusal, wordsOf(resp.Message)}
	}
	j.history = append(j.history, resp.Message)
	return resp.Message, nil
}

// keepSaid adds only the text and media of a turn that was cut short to the history.
// Providers refuse half a tool call, and reasoning that was never signed.
func (j *job) keepSaid(m model.Message) {
	if text, media := m.Text(), m.Media(); text != "" || len(media) > 0 {
		j.history = append(j.history, model.Assistant(text, media...))
	}
}

// wordsOf returns what m says in writing and aloud, so that speech passes no guardrail unread.
func wordsOf(m model.Message) string {
	words := m.Text()
	for _, sound := range model.PartsOf[model.Audio](m) {
		if sound.Transcript != words {
			words = paragraphs(words, sound.Transcript)
		}
	}
	return words
}

// check returns the first objection to d. An error alone means that d could not
// be judged; beside an objection, it is a verifier's form of that.
func (j *job) check(d *draft) (*guardrail.ViolationError, error) {
	if violation := j.checkShape(d); violation != nil {
		return violation, nil
	}
	for _, g := range j.task.Guardrails {
		err := g.Check(j.scope, d.text)
		// One that has counted attempts is the failure of an agent that the
		// guardrail consulted, not a verdict on this draft.
		if rejection, ok := errors.AsType[*guardrail.ViolationError](err); ok && rejection.Attempts == 0 {
			return &guardrail.ViolationError{Guardrail: g.Name(), Reason: rejection.Reason}, nil
		}
		if err != nil {
			return nil, fmt.Errorf("guardrail %q: %w", g.Name(), err)
		}
	}
	if len(j.task.Verifiers) == 0 {
		return nil, nil
	}
	err := harness.Verify(j.scope, d.text, j.scope.Record().Evidence, j.task.Verifiers...)
	if refusal, ok := err.(*harness.VerificationError); ok { //nolint:errorlint // a wrapped one is a verifier's own trouble
		return &guardrail.ViolationError{Guardrail: refusal.Verifier, Reason: refusal.Reason}, err
	}
	return nil, err
}
