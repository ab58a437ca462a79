package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

// answering runs a workflow to its end, and gives each question the next of the answers.
func (l *lab) answering(t *testing.T, agents string, answers ...string) (mesh.Result[workflow.State], error) {
	t.Helper()
	l.Store = openStore(t)
	res, err := l.run(t, agents, "in")
	for _, answer := range answers {
		require.ErrorIs(t, err, run.ErrPaused)
		pauses, listing := harness.Pauses(t.Context(), l.Store, harness.PauseFilter{})
		require.NoError(t, listing)
		require.NoError(t, harness.Decide(t.Context(), l.Store, pauses[0].ID, harness.Decision{By: "ops", Answer: []byte(answer)}))
		res, err = compile(t, l.Host, file(agents)).Resume(t.Context(), res.RunID)
	}
	require.NotErrorIs(t, err, run.ErrPaused)
	return res, err
}

func TestApprovals(t *testing.T) {
	const backup = "\n  backup: {recoveryOnly: true, text: done, onError: Isolate}"
	for name, c := range map[string]struct {
		agents  string
		answers []string
		want    outputs
	}{
		"one holds for every attempt and the recovery": {
			"\n  a: {approval: Sure, node: fail, retry: {initialDelay: 1ns}, fallback: backup}" + backup, []string{"true"}, outputs{"a": "done"}},
		"no recovery node does what was refused, even after a resume": {`
  a: {approval: Sure, text: done, fallback: backup}
  wait: {dependsOn: a, ask: Well}
  why: {dependsOn: wait, text: "{{ failures.a }}"}` + backup,
			[]string{"false", `"so"`}, outputs{"wait": "so", "why": "Error: it was not approved: the answer was no"}},
		"nor what could not be asked": {"\n  a: {approval: '{{ fromJSON(input) }}', text: done, fallback: backup}" + backup, nil, nil},
		"a recovery node has its own": {`
  a: {node: fail, fallback: dear}
  dear: {recoveryOnly: true, approval: Pay, text: dear, fallback: backup}` + backup, []string{"false"}, outputs{"a": "done"}},
		"nobody is asked about a node that is left out or skipped": {`
  a: {when: "false", approval: Sure, text: x}
  b: {node: fail, onError: SkipDependents}
  c: {dependsOn: b, approval: Sure, text: x}
  d: {dependsOn: [a, c], collector: true, approval: Sure, text: D}`, []string{"true"}, outputs{"d": "D"}},
		"loops side by side forget their refusals": {`
  a: &a {approval: "{{ pass == 1 ? fromJSON(input) : 'Sure' }}", text: "{{ pass }}", onError: Isolate, loop: {maxPasses: 2}}
  b: *a
  c: {dependsOn: [a, b], ask: Well}`, []string{"true", "true", `"so"`}, outputs{"a": "2", "b": "2", "c": "so"}},
		"each pass has its own": {
			"\n  a: {approval: Sure, text: '{{ pass }}', onError: Isolate, loop: {maxPasses: 2}}", []string{"false", "true"}, outputs{"a": "2"}},
	} {
		t.Run(name, func(t *testing.T) {
			res, err := newLab().answering(t, c.agents, c.answers...)
			require.NoError(t, err)
			require.Equal(t, c.want, res.State.Outputs)
		})
	}
}

func TestARunThatIsCutOffAtAnyCallPaysForNoneTwice(t *testing.T) {
	const agents = `
  draft: {agent: {}, task: "d{{ pass }}", loop: {maxPasses: 2}}
  each: {dependsOn: draft, agent: {}, map: {over: "keys({c: 1, a: 2, d: 3, b: 4})"}}
  broken: {dependsOn: each, node: fail, task: "{{ outputs.draft }}!", fallback: backup}
  backup: {recoveryOnly: true, agent: {}}
  inner:
    dependsOn: broken
    map: {over: 1..2}
    workflow: {agents: {x: {agent: {}}, y: {dependsOn: x, agent: {}, task: "{{ outputs.x }}{{ pass }}", loop: {maxPasses: 2}}}}
    loop: {to: draft, maxPasses: 2}
settings: {maxConcurrency: 1}`
	const calls = 2 * (2 + 4 + 1 + 2*3)
	for cut := range int32(calls) {
		l := newLab()
		l.Store = openStore(t)
		ctx, cancel := context.WithCancelCause(t.Context())
		var made atomic.Int32
		echo := l.Chat
		l.Chat = model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
			if made.Add(1) == cut+1 {
				cancel(errors.New("cut off"))
				return model.Response{}, context.Canceled
			}
			return echo.Complete(ctx, req)
		})
		res, err := compile(t, l.Host, file(agents)).Run(ctx, workflow.State{Input: "in"})
		cancel(nil)
		require.Error(t, err)
		res, err = compile(t, l.Host, file(agents)).Resume(t.Context(), res.RunID)
		require.NoError(t, err, cut)
		require.Equal(t, outputs{"draft": "d2", "each": `["a","b","c","d"]`, "broken": "d2!", "inner": `["12","22"]`}, res.State.Outputs)
		require.Len(t, l.requests, calls, fmt.Sprint("cut at ", cut))
	}
}

func TestAnUndoAfterAResumeSeesEachPass(t *testing.T) {
	l := newLab()
	_, err := l.answering(t, `
  book:
    text: "seat {{ pass }}"
    loop: {maxPasses: 2}
    runConfig: {context: {properties: {verb: cancel}}}
    undo: {tool: note, arguments: {text: "{{ context.verb }} {{ outputs.book }}"}}
  pay: {dependsOn: book, approval: Pay, text: paid}`, "false")
	require.ErrorIs(t, err, workflow.ErrNotApproved)
	require.Equal(t, []note{{Text: "cancel seat 2"}, {Text: "cancel seat 1"}}, l.notes)
}
