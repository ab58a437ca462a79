// Package agent runs a model in a loop with tools until it has an answer.
//
//	a, err := agent.New(chat, agent.Config{Role: "Researcher", Tools: []tool.Tool{search}})
//	res, err := a.Run(ctx, agent.Task{Description: "Who wrote Dracula?"})
//
// An [Agent] is a persona with tools, made once by [New]. A [Task] is one job
// for it. [Agent.Run] returns text, [RunAs] a Go value, and [Agent.Stream]
// shows the work as it happens; all three report exactly what was spent, also
// when they fail. A [Conversation] keeps the history between tasks in a store.
//
// An agent knows nothing of graphs or their state. Called with the context of a
// node, it becomes part of that node's run.
//
// There is no hidden prompt: every word that this package writes for a model
// stands in [DefaultPrompts].
package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

const defaultMaxTurns = 25

// Config describes an agent. Every field is optional.
type Config struct {
	// Name stands in events, errors and bills. The default is Role.
	Name string
	// Role, Goal and Backstory make up the system prompt, and Instructions is
	// added to it word for word. With none of them there is no system prompt.
	Role, Goal, Backstory, Instructions string

	// Model is an id such as "openai/gpt-5-mini". The default is the client's.
	Model string
	// Routing is merged over the client's. Its privacy settings also bind the
	// agents that this one calls.
	Routing routing.Preferences
	// Options apply to every call of the model.
	Options model.Options

	Tools []tool.Tool
	// Delegates are agents to which this one can hand a task. Each appears as a
	// tool, sees only the task that it is handed, and spends on the same bill.
	Delegates []*Agent
	// MaxParallelTools is how many of a turn's tool calls may run at once. The
	// default is one at a time. Results keep the order of the calls either way.
	MaxParallelTools int
	// MaxTurns limits the model calls towards one answer. The default is 25.
	MaxTurns int
	// Compact keeps a long task or conversation within the model's context. See
	// [Trim] and [Summarize]. By default the call fails with model.ErrContextLength.
	Compact Compaction

	// Routers choose the model for each turn, each seeing the choice of those
	// before it. See [Cheapest] and [Escalate].
	Routers []Router
	// Budget limits each run of this agent, with its delegates, within any budget
	// of the context.
	Budget harness.Budget
	// CanGiveUp offers the model a tool to report that the task cannot be done,
	// which ends the run with a [*CannotCompleteError].
	CanGiveUp bool

	// Prompts replaces texts of [DefaultPrompts]. Unset fields keep theirs.
	Prompts Prompts
}

// Agent is a persona with tools. It keeps nothing from one task to the next,
// and is safe for concurrent use.
type Agent struct {
	chat    model.Chat
	cfg     Config
	name    string
	prompts Prompts
	system  []model.Message // none or one
	tools   toolbox
	host    atomic.Pointer[run.Host]
}

// New checks cfg and returns an agent that thinks with chat.
func New(chat model.Chat, cfg Config) (*Agent, error) {
	cfg.Tools, cfg.Delegates, cfg.Routers = slices.Clone(cfg.Tools), slices.Clone(cfg.Delegates), slices.Clone(cfg.Routers)
	a := &Agent{chat: chat, cfg: cfg, name: cmp.Or(cfg.Name, cfg.Role, "agent"), prompts: cfg.Prompts.WithDefaults()}
	switch {
	case chat == nil:
		return nil, a.wrap(errors.New("the model.Chat is nil"))
	case cfg.MaxTurns < 0 || cfg.MaxParallelTools < 0 || cfg.Compact.contextLength < 0:
		return nil, a.wrap(errors.New("a limit is negative; leave it zero for the default"))
	case slices.ContainsFunc(cfg.Routers, func(r Router) bool { return r == nil }):
		return nil, a.wrap(errors.New("a router is nil"))
	case slices.Contains(cfg.Delegates, nil):
		return nil, a.wrap(errors.New("a delegate is nil"))
	}
	if system := a.prompts.System(cfg); system != "" {
		a.system = []model.Message{model.System(system)}
	}
	var err error
	a.tools, err = toolbox{}.with(slices.Concat(cfg.Tools, a.delegateTools()))
	if err = errors.Join(err, cfg.Routing.Validate()); err != nil {
		return nil, a.wrap(err)
	}
	return a, nil
}

// Name returns the name under which the agent stands in events and bills.
func (a *Agent) Name() string { return a.name }

// Config returns what the agent was made from. Do not change what it refers to.
func (a *Agent) Config() Config { return a.cfg }

// Attach has host watch and drain the agent's runs. Package fxmodule calls it.
func (a *Agent) Attach(host *run.Host) { a.host.Store(host) }

// Run works on task until the model gives an answer that passes the guardrails.
// Beside an error, the result holds the conversation so far and what it cost.
func (a *Agent) Run(ctx context.Context, task Task) (Result, error) {
	if task.Schema == nil {
		return a.run(ctx, &task, nil)
	}
	if _, err := task.Schema.JSON(); err != nil {
		return Result{}, a.wrap(err)
	}
	return a.run(ctx, &task, &task.Schema.shape)
}

// Stream is [Agent.Run] with events: text, reasoning and media as they come, tool
// calls, costs, and drafts withdrawn. [ResultOf] reads the result from the last
// one. The work waits while the loop handles an event. Leaving the loop early
// cancels the run, and waits for it to end.
func (a *Agent) Stream(ctx context.Context, task Task) iter.Seq2[run.Event, error] {
	return engine.Stream(ctx, engine.Options{}, func(ctx context.Context) (Result, error) { return a.Run(ctx, task) })
}

// ResultOf returns the result that the last event of [Agent.Stream] holds. For
// any other event it returns false.
func ResultOf(e run.Event) (Result, bool) { return engine.ResultOf[Result](e) }

func (a *Agent) wrap(err error) error { return fmt.Errorf("agent %q: %w", a.name, err) }
