package workflow_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/routing"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/workflow"
)

// served is a lab whose model is the stand-in, with these replies.
func served(t *testing.T, replies ...openroutertest.Reply) (*lab, *openroutertest.Server) {
	l, srv := newLab(), openroutertest.Start(t)
	srv.Script(replies...)
	l.Chat = srv.Client()
	return l, srv
}

func TestANodesSettingsGoOverThoseOfASharedAgent(t *testing.T) {
	l := newLab()
	l.Nodes["properties"] = workflow.NewNode(func(ctx context.Context, _ workflow.Call) (string, error) {
		return string(workflow.Properties(ctx)["id"]), nil
	})
	got := l.outputs(t, `
  plain:
    agent: &reviewer
      instructions: Be fair.
      tools: note
      options: {temperature: 0, maxTokens: 100, reasoning: {effort: low}}
      routing: {prefer: LowCost, denyDataCollection: true, only: [a, b], maxPrice: {prompt: $1.50}}
  tuned:
    dependsOn: plain
    agent: *reviewer
    task: "{{ context.id }}"
    expectedOutput: "At most {{ context.words }} words."
    runConfig:
      model: fast
      options: {maxTokens: 200}
      routing: {prefer: lowlatency, only: [b, c], allowFallbacks: false}
      systemInstructions: {append: Be brief.}
      context: {properties: {id: review-001, words: 50}}
  go: {node: properties, runConfig: {context: {properties: {id: [7]}}}}
settings: {defaultModel: example/usual}`, "in")
	require.Equal(t, "review-001\n\nExpected output: At most 50 words.", got["tuned"])
	require.Equal(t, "[7]", got["go"])

	plain, tuned := l.requests[0], l.requests[1]
	require.Equal(t, []string{"example/usual", "Be fair.", "note"}, []string{plain.Model, plain.Messages[0].Text(), plain.Tools[0].Name})
	require.Equal(t, []string{"example/fast", "Be fair.\n\nBe brief."}, []string{tuned.Model, tuned.Messages[0].Text()})
	require.Equal(t, model.Options{Temperature: new(0.0), MaxTokens: 200, Reasoning: model.ReasoningOptions{Effort: "low"}}, tuned.Options)
	require.Equal(t, routing.New().PreferLowLatency().DenyDataCollection().Only("b").AllowFallbacks(false).
		WithMaxPrice(routing.Price{Prompt: model.MustUSD("1.5")}), tuned.Routing)
}

func TestANodeCanClearTheInstructionsAndChooseForACheapestAgent(t *testing.T) {
	l := newLab()
	l.outputs(t, "\n  a: {agent: {instructions: Shout., cheapest: {}}, runConfig: {model: fast, systemInstructions: {override: ''}}}", "in")
	require.Equal(t, "example/fast", l.requests[0].Model)
	require.NotContains(t, l.requests[0].Messages[0].Text(), "Shout")
}

func TestStructuredAnswers(t *testing.T) {
	const object = "structuredOutputSchema: {type: object, properties: {why: {type: string}, score: {type: integer}}, required: [why, score], additionalProperties: false}"
	say, submit := openroutertest.Say, func(arguments string) openroutertest.Reply { return openroutertest.Call("submit_answer", arguments) }
	for name, c := range map[string]struct {
		keys, want string
		replies    []openroutertest.Reply
	}{
		"a type":           {"structuredOutputType: 'Verdict, MyApp'", `{"score":4}`, []openroutertest.Reply{say(`{"score":"x"}`), say(`{"score":4}`)}},
		"a type by tool":   {"structuredOutputType: Verdict, structuredOutputMode: Tool", `{"score":4}`, []openroutertest.Reply{say("4"), submit(`{"score":4}`)}},
		"a schema":         {object, `{"why":"","score":4}`, []openroutertest.Reply{say(`{"score":4}`), say(`{"why":"","score":4}`)}},
		"a schema by tool": {object + ", structuredOutputMode: Tool", `{"why":"","score":4}`, []openroutertest.Reply{submit(`{"why":"","score":4}`)}},
		"a loose schema":   {"structuredOutputSchema: {type: object, properties: {a: {type: string}}}", `{}`, []openroutertest.Reply{say(`{}`)}},
		"a list":           {"structuredOutputSchema: {type: array, items: {type: string}}", `["a"]`, []openroutertest.Reply{say(`["a"]`), say(`{"value":["a"]}`)}},
	} {
		t.Run(name, func(t *testing.T) {
			l, _ := served(t, c.replies...)
			w, err := workflow.Load([]byte(file("\n  t: {text: x}\n  a: {agent: {}, maxRetries: 1, outputMode: Structured, "+c.keys+"}")), l.Host)
			require.NoError(t, err)
			p, err := w.Compile()
			require.NoError(t, err)
			res, err := p.Run(t.Context(), workflow.State{Input: "in"})
			require.NoError(t, err)
			require.Equal(t, map[string]json.RawMessage{"a": []byte(c.want), "t": []byte(`"x"`)}, w.Values(res.State))
			require.Equal(t, len(c.replies), res.Usage.ModelCalls)
		})
	}

	l := newLab()
	_, err := l.run(t, "\n  a: {agent: {}, outputMode: Structured, "+object+"}", "no JSON")
	require.ErrorAs(t, err, new(*guardrail.ViolationError))
	require.True(t, l.requests[0].Format.Strict)
	require.Contains(t, string(l.requests[0].Format.Schema), `{"why":{"type":"string"},"score"`, "a model writes in the order of the file")
}

func TestGuardrailsRejectAndTheModelEscalates(t *testing.T) {
	strong := openroutertest.Models()[1].ID
	l, srv := served(t, openroutertest.Say("Yes!"), openroutertest.Say("Far too long."), openroutertest.Say("yes."), openroutertest.Say("Yes."))
	got := l.outputs(t, `
  a:
    agent: {escalate: `+strong+`}
    maxRetries: 3
    guardrails: [{name: calm}, {maxLength: 5}, {pattern: "^[A-Z]"}]`, "in")
	require.Equal(t, outputs{"a": "Yes."}, got)
	require.NotEqual(t, strong, srv.Requests()[0].Model)
	require.Equal(t, strong, srv.Requests()[1].Model)
}

func TestADelegateSpendsOnTheSameBill(t *testing.T) {
	l, srv := served(t, openroutertest.Call("delegate_to_clerk", `{"task":"note it"}`), openroutertest.Call("note", `{"text":"it"}`),
		openroutertest.Say("noted"), openroutertest.Say("done"))
	res, err := l.run(t, "\n  boss: {agent: {delegates: [{agent: {role: Clerk, tools: note}}]}}", "in")
	require.NoError(t, err)
	require.Equal(t, []note{{Text: "it"}}, l.notes)
	require.Equal(t, srv.Billed(), res.Usage)
	require.Equal(t, []int{2, 2}, []int{res.Bill.ByAgent()["boss"].ModelCalls, res.Bill.ByAgent()["Clerk"].ModelCalls})
}

func TestEveryBudgetBindsAndNoneWidensAnother(t *testing.T) {
	const chain = "\n  a: {agent: {}}\n  b: {agent: {}, dependsOn: a}\n  c: {agent: {}, dependsOn: b}"
	for agents, hosts := range map[string]int{
		chain + "\nsettings: {budget: {maxModelCalls: 2}}":                                           0,
		chain + "\nsettings: {budget: {maxModelCalls: 9}}":                                           2,
		"\n  a: {agent: {}, map: {over: 1..3, maxConcurrency: 1}, budget: {maxModelCalls: 2}}":       0,
		"\n  a: {agent: {budget: {maxModelCalls: 2}}, guardrails: [{pattern: '^$'}], maxRetries: 5}": 0,
	} {
		l := newLab()
		l.Budget.MaxModelCalls = hosts
		p := compile(t, l.Host, file(agents))
		for range 2 { // each run has its own
			res, err := p.Run(t.Context(), workflow.State{Input: "in"})
			require.ErrorAs(t, err, new(*harness.BudgetError))
			require.Equal(t, 2, res.Usage.ModelCalls, agents)
		}
	}

	undoing := newLab()
	undoing.Budget.MaxModelCalls = 1
	_, err := undoing.run(t, "\n  a: {agent: {}, undo: {agent: {}}}\n  b: {dependsOn: a, node: fail}", "in")
	require.ErrorAs(t, err, new(*harness.BudgetError))
	require.Len(t, undoing.requests, 1)

	l, srv := served(t)
	_, err = l.run(t, chain+"\nsettings: {budget: {maxCost: 0}}", "in")
	require.ErrorAs(t, err, new(*harness.BudgetError))
	require.Empty(t, srv.Requests())
}

func TestAFileNarrowsItsCeilingAndCannotWidenIt(t *testing.T) {
	const call = "\n  a: {tool: note, arguments: {text: x}"
	for _, agents := range []string{call + ", policy: {tools: []}}", call + ", policy: {tools: '**'}}\nsettings: {policy: {tools: other}}"} {
		_, err := newLab().run(t, agents, "")
		require.ErrorAs(t, err, new(*harness.DeniedError))
	}

	l := newLab()
	for _, agents := range []string{
		"\n  a: {tool: fetch}",
		"\n  a: {text: x, policy: {network: true}}",
		"\n  a: {agent: {options: {serverTools: [{type: 'openrouter:web_search'}]}}}",
		"\n  a: {agent: {model: 'a/b:online'}}",
		"\n  a: {agent: {escalate: 'a/b:online'}}",
		"\n  a: {agent: {}, runConfig: {options: {fallbacks: perplexity/sonar}}}",
		"\n  a: {agent: {options: {plugins: [{id: web}]}}}",
		"\n  a: {agent: {options: {extra: {web_search_options: {}}}}}",
		"\n  a: {text: x, undo: {tool: fetch}}",
		"\n  a: {agent: {delegates: [{agent: {name: d, tools: fetch}}]}}",
		"\n  a: {workflow: {agents: {x: {tool: fetch}}}}",
	} {
		l.Ceiling = nil
		_, err := workflow.Load([]byte(file(agents)), l.Host)
		require.ErrorIs(t, err, workflow.ErrNotGranted, agents)
		l.Ceiling = &harness.Policy{Tools: []string{"fetch", "openrouter:*"}, Network: true}
		compile(t, l.Host, file(agents))
	}

	l.Ceiling = &harness.Policy{Tools: []string{"note"}, Approve: tool.Write}
	_, err := l.run(t, call+", policy: {approve: []}}", "")
	require.ErrorContains(t, err, "needs approval")
	require.Empty(t, l.notes)
}

func TestPausesForPeople(t *testing.T) {
	l := newLab()
	l.Store = openStore(t)
	p := compile(t, l.Host, file(`
  draft: {agent: {}}
  name: {ask: "A name for {{ outputs.draft }}?", dependsOn: draft}
  publish: {dependsOn: name, approval: "Publish {{ outputs.name }}?", text: published}
  mail: {dependsOn: publish, tool: note, arguments: {text: "{{ outputs.name }}"}, policy: {approve: write}}
  shred: {dependsOn: mail, approval: "Shred?", text: gone, retry: {}, onError: Isolate}`))
	res, err := p.Run(t.Context(), workflow.State{Input: "in"})
	for _, turn := range []struct {
		asked string
		harness.Decision
	}{
		{"A name for in?", harness.Decision{Answer: []byte(`"Ada"`)}},
		{"Publish Ada?", harness.Decision{Answer: []byte("true")}},
		{`{"text":"Ada"}`, harness.Decision{Approved: true}},
		{"Shred?", harness.Decision{}},
	} {
		require.ErrorIs(t, err, run.ErrPaused)
		pauses, listing := harness.Pauses(t.Context(), l.Store, harness.PauseFilter{})
		require.NoError(t, listing)
		require.Len(t, pauses, 1)
		require.Equal(t, turn.asked, pauses[0].Question+pauses[0].Arguments)
		turn.By = "ops"
		require.NoError(t, harness.Decide(t.Context(), l.Store, pauses[0].ID, turn.Decision))
		res, err = p.Resume(t.Context(), res.RunID)
	}
	require.NoError(t, err)
	require.Equal(t, outputs{"draft": "in", "name": "Ada", "publish": "published", "mail": "noted"}, res.State.Outputs)
	require.ErrorIs(t, res.Failures[0].Err, workflow.ErrNotApproved)
	require.Len(t, l.requests, 1)
}

func TestAResumeGetsNoNewBudget(t *testing.T) {
	l := newLab()
	l.Store = openStore(t)
	p := compile(t, l.Host, file(`
  a: {agent: {}}
  wait: {ask: "Go on?", dependsOn: a}
  b: {agent: {}, dependsOn: wait}
settings: {budget: {maxModelCalls: 1}}`))
	res, _ := p.Run(t.Context(), workflow.State{Input: "in"})
	pauses, err := harness.Pauses(t.Context(), l.Store, harness.PauseFilter{})
	require.NoError(t, err)
	require.NoError(t, harness.Decide(t.Context(), l.Store, pauses[0].ID, harness.Decision{By: "ops", Answer: []byte(`"yes"`)}))
	_, err = p.Resume(t.Context(), res.RunID)
	require.ErrorAs(t, err, new(*harness.BudgetError))
	require.Len(t, l.requests, 1)
}
