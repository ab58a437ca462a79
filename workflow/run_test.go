package workflow_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/workflow"
)

func TestWhatWorkflowsGive(t *testing.T) {
	for name, c := range map[string]struct {
		agents string
		want   outputs
	}{
		"the default task is the input and what came before": {`
  a: {text: A}
  b: {agent: {}}
  c: {agent: {}, dependsOn: [b, a]}`,
			outputs{"a": "A", "b": "in", "c": "in\n\nFrom b:\nin\n\nFrom a:\nA"}},
		"a template reads any node upstream": {`
  a: {node: measure}
  b: {text: x, dependsOn: a}
  c: {text: "{{ outputs.a.score + 1 }} {{ upper(input) }} {{ outputs.a }} {{ {'k': {'<': 1}} }} {{ '}}' }} {{ \"{{\" }}", dependsOn: b}`,
			outputs{"a": `{"score":2}`, "b": "x", "c": `3 IN {"score":2} {"k":{"<":1}} }} {{`}},
		"all outputs are those upstream, whatever the timing": {`
  a: {text: A}
  beside: {text: B}
  c: {text: "{{ outputs }}", dependsOn: a}`,
			outputs{"a": "A", "beside": "B", "c": `{"a":"A"}`}},
		"a condition leaves out what depends only on it": {`
  yes: {text: Y, when: input == "in"}
  no: {text: N, when: input != "in"}
  after-no: {text: never, dependsOn: no}
  join: {text: '{{ outputs.yes }}{{ outputs["after-no"] ?? "-" }}', dependsOn: [yes, after-no]}
  always: {text: ran, dependsOn: no, collector: true}`,
			outputs{"yes": "Y", "join": "Y-", "always": "ran"}},
		"a map gives a list in order": {`
  words: {map: {over: 'split("a,bb,ccc", ",")'}, node: measure}
  lines: {dependsOn: words, map: {over: outputs.words}, text: "{{ index }}:{{ item.score }}"}
  none: {map: {over: "[]"}, text: x}`,
			outputs{"words": `[{"score":1},{"score":2},{"score":3}]`, "lines": `["0:1","1:2","2:3"]`, "none": "[]"}},
		"an item that is isolated is null": {`
  m: {map: {over: '["a", "bad"]', onError: Isolate}, node: measure}`,
			outputs{"m": `[{"score":1},null]`}},
		"a loop sees its last pass": {`
  draft: {text: "{{ previous.draft ?? '' }}{{ pass }}"}
  judge: {dependsOn: draft, node: measure, task: "{{ outputs.draft }}", loop: {to: draft, while: outputs.judge.score < 3}}
  a: {dependsOn: draft, text: "{{ outputs.draft }}"}
  b: {dependsOn: judge, text: "{{ outputs.judge.score }}"}`,
			outputs{"draft": "123", "judge": `{"score":3}`, "a": "123", "b": "3"}},
		"by default a loop hands back its last pass": {`
  draft: {node: echo}
  judge: {dependsOn: draft, text: "too short", loop: {to: draft, maxPasses: 2}}`,
			outputs{"draft": "in\n\nFrom draft:\nin\n\nFrom judge:\ntoo short", "judge": "too short"}},
		"loops nest": {`
  inner: {text: "{{ previous.inner ?? '' }}i", loop: {maxPasses: 2}}
  outer: {dependsOn: inner, text: "{{ previous.outer ?? '' }}{{ outputs.inner }}{{ pass }}", loop: {to: inner, maxPasses: 2}}`,
			outputs{"inner": "iiii", "outer": "ii1iiii2"}},
		"a loop goes on past a first node that is left out": {`
  revise: {text: revised, when: pass > 1}
  check: {dependsOn: revise, collector: true, text: "{{ pass }}", loop: {to: revise, maxPasses: 3}}`,
			outputs{"revise": "revised", "check": "3"}},
		"an inner loop that was cut short begins anew": {`
  top: {text: "{{ pass }}"}
  a: {dependsOn: top, node: measure, task: "{{ outputs.top == '1' && pass == 2 ? 'bad' : 'ok' }}", onError: SkipDependents}
  b: {dependsOn: a, text: "{{ pass }}", loop: {to: a, while: "outputs.top == '1'"}}
  end: {dependsOn: b, collector: true, text: x, loop: {to: top, maxPasses: 2}}`,
			outputs{"top": "2", "a": `{"score":2}`, "b": "1", "end": "x"}},
		"objects are gone through in order, and can be shown": {`
  a: {text: "{{ let o = {d: 4, b: 2, a: 1, c: 3}; [keys(o), values(o), toPairs(o)[0]] }} {{ groupBy(1..3, # % 2) }} {{ fromPairs([['k', 1]]) }}"}`,
			outputs{"a": `[["a","b","c","d"],[1,2,3,4],["a",1]] {"0":[2],"1":[1,3]} {"k":1}`}},
		"a whole number may be written with a point": {`
  a: {text: "3.0", outputMode: Structured, structuredOutputSchema: {type: integer}}
  b: {dependsOn: a, text: "{{ outputs.a % 2 }}"}`,
			outputs{"a": "3.0", "b": "1"}},
		"a recovery node sees the failure and the properties, and may order its schema otherwise": {`
  a: {text: "{{ context.p }}", runConfig: {context: {properties: {p: x}}}, fallback: r, outputMode: Structured, structuredOutputSchema: {type: string, minLength: 1}}
  r:
    recoveryOnly: true
    text: '"{{ context.p }}{{ context.q }} {{ failures.a contains "not fit" }}"'
    runConfig: {context: {properties: {q: y}}}
    outputMode: Structured
    structuredOutputSchema: {minLength: 1, type: string}`,
			outputs{"a": `"xy true"`}},
		"an argument is null only if it says so": {`
  a: {node: fail, onError: Isolate}
  b: {dependsOn: a, tool: note, arguments: {text: x, times: "{{ outputs.a ?? nil }}"}}
  c: {dependsOn: a, tool: note, arguments: {text: x, times: "{{ outputs.a }}"}, onError: Isolate}`,
			outputs{"b": "noted"}},
		"a loop whose nodes are all left out ends": {`
  a: {text: x, when: "false", loop: {while: "true"}}`, nil},
		"an output of an earlier pass does not pass for this one's": {`
  a: {node: measure, task: "{{ pass == 1 ? 'good' : 'bad' }}", onError: Isolate}
  b: {dependsOn: a, text: "{{ outputs.a?.score ?? failures.a }}", loop: {to: a, maxPasses: 2}}`,
			outputs{"b": "Error: broken"}},
		"a collector learns of failures": {`
  a: {node: fail, onError: SkipDependents}
  skipped: {text: never, dependsOn: a}
  b: {node: fail, onError: Isolate}
  c: {text: C}
  sum: {node: echo, collector: true, dependsOn: [skipped, b, c]}
  count: {text: "{{ len(failures) }}", dependsOn: sum}`,
			outputs{"c": "C", "sum": "in\n\nFrom skipped:\nError: broken\n\nFrom b:\nError: broken\n\nFrom c:\nC", "count": "3"}},
		"a recovery node gives the output, and has the task, of each that it stands in for": {`
  a: {node: fail, task: for a, fallback: first}
  b: {node: fail, task: for b, onError: Fallback, fallback: first}
  first: {recoveryOnly: true, node: fail, fallback: second}
  second: {recoveryOnly: true, agent: {}}
  end: {text: "{{ failures }}", dependsOn: [a, b]}`,
			outputs{"a": "for a", "b": "for b", "end": "{}"}},
		"recovery can run out": {`
  a: {node: fail, fallback: backup}
  backup: {recoveryOnly: true, node: fail, onError: Isolate}
  end: {text: "{{ failures.a }}", dependsOn: a}`,
			outputs{"end": "Error: broken"}},
		"a constant can stand in for a structured answer": {`
  a: {node: measure, task: bad, fallback: zero}
  zero: {recoveryOnly: true, text: '{"score": 0}', outputMode: Structured, structuredOutputType: Verdict}`,
			outputs{"a": `{"score": 0}`}},
		"an inner workflow gives its final output": {`
  one: {map: {over: '["p", "qq"]'}, workflow: {agents: {x: {text: "{{ input }}!"}, y: {dependsOn: x, node: measure, task: "{{ outputs.x }}"}}}}
  two: {task: t, workflow: {agents: {x: {node: echo}, y: {node: measure}}}}
  end: {dependsOn: [one, two], text: "{{ outputs.one[1].score }}{{ outputs.two.x }}"}`,
			outputs{"one": `[{"score":2},{"score":3}]`, "two": `{"x":"t","y":{"score":1}}`, "end": "3t"}},
		"a map stands in for an inner workflow that ends in one": {`
  a: {workflow: {agents: {m: {node: fail, map: {over: 1..2}}}}, fallback: r}
  r: {recoveryOnly: true, text: "{{ sum(filter(1..3, # <= item), # * 2) }}", map: {over: 1..2}}
  b: {map: {over: 1..2}, workflow: {agents: {m: {text: "{{ input }}", map: {over: 1..2}}}}}`,
			outputs{"a": `["2","6"]`, "b": `[["1","1"],["2","2"]]`}},
		"names in other scripts": {`
  审查: {text: 好}
  समीक्षा: {text: ठीक}
  итог: {dependsOn: [审查, समीक्षा], text: '{{ outputs.审查 }}{{ outputs["समीक्षा"] }}'}`,
			outputs{"审查": "好", "समीक्षा": "ठीक", "итог": "好ठीक"}},
		"text is kept as it was written": {`
  007: {text: 010}
  no: {text: 1.50}
  2024-01-02: {text: 2024-01-02}`,
			outputs{"007": "010", "no": "1.50", "2024-01-02": "2024-01-02"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab()
			require.Equal(t, c.want, l.outputs(t, c.agents, "in"))

			// The same from its export, and again from the journal.
			l.Store = openStore(t)
			w, err := workflow.Load([]byte(file(c.agents)), l.Host)
			require.NoError(t, err)
			snapshot, err := w.Export()
			require.NoError(t, err)
			p := compile(t, l.Host, string(snapshot))
			res, err := p.Run(t.Context(), workflow.State{Input: "in"})
			require.NoError(t, err)
			require.Equal(t, c.want, res.State.Outputs)
			res, err = p.Resume(t.Context(), res.RunID)
			require.NoError(t, err)
			require.Equal(t, c.want, res.State.Outputs)
		})
	}
}

func TestTextFromOutsideIsNeverEvaluated(t *testing.T) {
	const input = `{{ 1 + 1 }}", "times": 9, "x": "`
	l := newLab()
	got := l.outputs(t, `
  a: {agent: {}, task: "{{ input }}"}
  b: {dependsOn: a, text: "{{ outputs.a }}"}
  c: {dependsOn: b, tool: note, arguments: {text: "<{{ outputs.b }}>", times: "{{ 1 + 2 }}"}}`, input)
	require.Equal(t, outputs{"a": input, "b": input, "c": "noted"}, got)
	require.Equal(t, []note{{"<" + input + ">", 3}}, l.notes)
}

func TestAnExpressionCannotMultiplyAValueWithoutEnd(t *testing.T) {
	large := strings.Repeat("x", 1<<20)
	for _, twice := range []string{"[#acc, #acc]", "({a: #acc, b: #acc})", "concat(#acc, #acc)", "let v = #acc; map(1..2, v)"} {
		for _, use := range []string{"x", "x == x"} {
			text := file("\n  a: {text: '{{ let x = reduce(1..40, " + twice + ", [input]); " + use + " }}'}")
			_, err := compile(t, workflow.Host{}, text).Run(t.Context(), workflow.State{Input: large})
			require.ErrorContains(t, err, "lists and objects of more than 128 MB", twice)
		}
	}
	got := newLab().outputs(t, `
  a: {text: '{{ input in ["a", "b"] }} {{ map(concat([1], [2]), [#, {n: #}]) }} {{ [] }}'}`, "b")
	require.Equal(t, `true [[1,{"n":1}],[2,{"n":2}]] []`, got["a"])
}

func TestWhyARunFails(t *testing.T) {
	for agents, want := range map[string]string{
		"\n  a: {node: fail, onError: Isolate}\n  b: {dependsOn: a, text: '{{ outputs.a }}'}":                                              `node "b": in "outputs.a": it has no value`,
		"\n  a: {text: x, when: 'fromJSON(\"1\")'}":                                                                                        "it must give true or false, and gives a number",
		"\n  a: {text: x, map: {over: 'fromJSON(\"null\")'}}":                                                                              "it must give a list, and gives nothing",
		"\n  a: {text: '{{ let l = 1..999; all(l, all(l, all(l, # > 0))) }}'}":                                                             "it looks at more than 2000000 items",
		"\n  a: {node: fail, policy: {approve: write}, fallback: r}\n  r: {recoveryOnly: true, tool: note, arguments: {text: x}}":          "needs approval",
		"\n  a: {text: x, loop: {while: 'true'}}":                                                                                          "has not ended after 100 passes; give it maxPasses, or raise settings.maxSteps",
		"\n  a: {agent: {}, task: \"{{ '' }}\"}":                                                                                           "its task has come out empty",
		"\n  a: {text: x, approval: Sure, fallback: r}\n  r: {recoveryOnly: true, text: x}":                                                "the host has no store",
		"\n  a: {node: measure, when: 'false', loop: {maxPasses: 2}}\n  b: {dependsOn: a, collector: true, text: '{{ outputs.a.score }}'}": "write ?. before its fields",
		"\n  a: {text: '{}', outputMode: Structured, structuredOutputType: Verdict}":                                                       "its output does not fit its schema: missing property 'score'",
		"\n  a: {agent: {}, task: ' '}":                                                                                                    "not_empty",
		"\n  a: {text: '{{ len(1..100000000) }}'}":                                                                                         "memory budget exceeded",
		"\n  a: {workflow: {agents: {x: {text: x, when: 'false'}}}}":                                                                       `the final node "x" of its workflow failed or was left out`,
	} {
		_, err := newLab().run(t, agents, "in")
		require.ErrorContains(t, err, want)
	}
}

func TestBadInputBeginsNothing(t *testing.T) {
	l := newLab()
	l.Store = openStore(t)
	typed := compile(t, l.Host, file(`
  a: {text: "{{ input.order + 1 }}"}
inputSchema: {type: object, required: [order], properties: {order: {type: integer}}}`))
	for state, want := range map[*workflow.State]string{
		{Input: "order 1"}:        "not valid JSON",
		{Input: `{"order": "1"}`}: "at /order: got string, want integer",
		{Input: `{"order": 1}`, Outputs: outputs{"a": "stale"}}: "an Input alone",
	} {
		_, err := typed.Run(t.Context(), *state)
		require.ErrorIs(t, err, mesh.ErrInput)
		require.ErrorContains(t, err, want)
	}
	_, err := l.run(t, "\n  a: {agent: {}}", " \n")
	require.ErrorContains(t, err, `bad input: it is empty, and node "a" has no task but the input`)
	require.Empty(t, newLab().outputs(t, "\n  a: {agent: {}, when: input != ''}", ""))
	runs, err := l.Store.Runs(t.Context(), run.Filter{})
	require.NoError(t, err)
	require.Empty(t, runs)

	res, err := typed.Run(t.Context(), workflow.State{Input: `{"order": 9007199254740992}`})
	require.NoError(t, err)
	require.Equal(t, outputs{"a": "9007199254740993"}, res.State.Outputs)
}

func TestMaxConcurrencyBoundsNodesItemsAndInnerWorkflowsTogether(t *testing.T) {
	const agents = `
  a: {node: slow, timeout: 2s}
  b: {node: slow, timeout: 2s}
  m: {node: slow, map: {over: 1..6}}
  w: {map: {over: 1..2}, workflow: {agents: {x: {node: slow}, y: {node: slow}}}}
settings: {maxConcurrency: %d}`
	for _, limit := range []int{1, 3, 12} {
		synctest.Test(t, func(t *testing.T) {
			var working, most atomic.Int32
			l := newLab()
			l.Nodes["slow"] = workflow.NewNode(func(context.Context, workflow.Call) (string, error) {
				for now := working.Add(1); now > most.Load(); {
					most.CompareAndSwap(most.Load(), max(now, most.Load()))
				}
				time.Sleep(time.Second)
				working.Add(-1)
				return "done", nil
			})
			require.Len(t, l.outputs(t, fmt.Sprintf(agents, limit), "in"), 4)
			require.EqualValues(t, limit, most.Load())
		})
	}
}

func TestAGoNodeCanRunAWorkflowFromTheLastSlot(t *testing.T) {
	l := newLab()
	inner := compile(t, l.Host, file("\n  x: {text: inner}"))
	l.Nodes["call"] = workflow.NewNode(func(ctx context.Context, _ workflow.Call) (string, error) {
		res, err := inner.Run(ctx, workflow.State{})
		return res.State.Outputs["x"], err
	})
	require.Equal(t, outputs{"a": "inner"}, l.outputs(t, "\n  a: {node: call}\nsettings: {maxConcurrency: 1}", ""))
}

func TestRetriesAndTheirFilters(t *testing.T) {
	for retry, want := range map[string]int{
		"{}":                                    3,
		"{maxAttempts: 2}":                      2,
		"{errors: [timeout, broken]}":           3,
		"{errors: timeout}":                     1,
		"{onlyTransient: true}":                 1,
		"{onlyTransient: true, errors: broken}": 1,
	} {
		synctest.Test(t, func(t *testing.T) {
			l, acquired, released := newLab(), 0, 0
			l.AroundAttempt = func(ctx context.Context, _ mesh.Attempt) (context.Context, func(error) error, error) {
				acquired++
				return ctx, func(error) error { released++; return nil }, nil
			}
			_, err := l.run(t, "\n  a: {node: fail}\nsettings: {defaults: {retry: "+retry+"}}", "")
			require.ErrorIs(t, err, errBroken)
			require.Equal(t, [2]int{want, want}, [2]int{acquired, released}, retry)
		})
	}
}

func TestATimeoutEndsAnAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab()
		l.Nodes["hang"] = workflow.NewNode(func(ctx context.Context, _ workflow.Call) (string, error) { <-ctx.Done(); return "", ctx.Err() })
		began := time.Now()
		_, err := l.run(t, "\n  a: {node: hang, timeout: 1m 30s}", "")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.Equal(t, 90*time.Second, time.Since(began))
	})
}

func TestAFailedRunUndoesWhatWasDone(t *testing.T) {
	l := newLab()
	res, err := l.run(t, `
  book: {text: seat 4, undo: {tool: note, arguments: {text: "cancel {{ outputs.book }}"}}}
  unused: {text: x, when: "false", undo: {tool: note, arguments: {text: never}}}
  pay: {node: fail, dependsOn: [book, unused]}`, "")
	require.ErrorIs(t, err, errBroken)
	require.Equal(t, outputs{"book": "seat 4"}, res.State.Outputs)
	require.Equal(t, []note{{Text: "cancel seat 4"}}, l.notes)
}

func TestANodeThatIsLeftOutSaysSo(t *testing.T) {
	var skipped []string
	for e, err := range compile(t, newLab().Host, file("\n  a: {text: x, when: 'false'}")).Stream(t.Context(), workflow.State{}) {
		if require.NoError(t, err); e.Kind == run.NodeSkipped {
			skipped = append(skipped, e.Path)
		}
	}
	require.Equal(t, []string{"test/a"}, skipped)
}
