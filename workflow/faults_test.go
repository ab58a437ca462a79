package workflow_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/workflow"
)

func TestEveryFaultIsReportedAtOnceWithItsLine(t *testing.T) {
	w, err := workflow.Load([]byte(`name: Review
agents:
  legal:
    agent:
      rolle: Lawyer
      tools: [notte]
    timeout: 30
    outputMode: Structured
    structuredOutputType: Verdikt
  verdict:
    dependsOn:
      - legal
      - leagl
    when: outputs.legal.score >
    task: "{{ inptu }}"
    agentFile: chair.yaml
    onError: Isolat
`), newLab().Host)
	require.Equal(t, []string{
		`workflow:5: unknown key "rolle" in agent; did you mean "role"?`,
		`workflow:6: the tool "notte" is unknown, or not granted by the host; did you mean "note"?`,
		`workflow:7: timeout must be a length of time such as 30s, 5m or 2h, and is "30"`,
		`workflow:9: there is no type "Verdikt"; did you mean "Verdict"?`,
		`workflow:13: dependsOn names "leagl", which is no node; did you mean "legal"?`,
		`workflow:14: in "outputs.legal.score >": unexpected token EOF`,
		`workflow:15: in "inptu": there is no variable or function "inptu"; did you mean "input"?`,
		`workflow:16: agentFile: a workflow that is loaded from bytes has no folder, and can name no file; use LoadFile or LoadFS`,
		`workflow:17: onError must be one of ["Stop" "Isolate" "SkipDependents" "Fallback"], and is "Isolat"; did you mean "Isolate"?`,
	}, faults(t, w, err))
}

// Each of these is one fault, and must be reported as one.
func TestFaultsOfNodes(t *testing.T) {
	const before = "\n  t: {text: x}\n  v: {node: measure}\n  my-node: {text: x}\n  a: "
	for node, want := range map[string]string{
		"{}":                          `the node "a" needs one of: agent, agentFile, ask, node, text, tool, workflow, workflowFile`,
		"":                            `"a" has no value`,
		"hello":                       `"a" must be a mapping, and is "hello"`,
		"{agent: {}, agentFile: x}":   "there is both agent and agentFile; keep one",
		"{agent: {}, text: x}":        "has agent and text; keep one",
		"{agent: }":                   "agent has no value",
		"{agent: lawyer.yaml}":        "agent must be a mapping",
		"{text: x, role: Lawyer}":     `it belongs under "agent"`,
		"{text: x, text: y}":          `the key "text" is there twice`,
		"{text: {{ input }}}":         `put quotes around text that begins with "{{"`,
		"{text: !important x}":        "the tag !important means nothing here",
		"{text: x, maxRetries: 1}":    "maxRetries does not apply to a node with text",
		"{text: x, depends_on: t}":    `did you mean "dependsOn"?`,
		"{text: x, dependsOn: a}":     "these nodes wait for each other: a -> a",
		"{text: x, dependsOn: [[t]]}": "an item of dependsOn must be text, and is a list",
		"{text: x, collector: maybe}": "collector must be true or false",
		"{node: mesure}":              `there is no Go node "mesure"; did you mean "measure"?`,
		"{tool: note}":                `the tool "note" needs the argument "text"`,
		"{tool: note, arguments: {text: x, time: 1}}": `no argument "time"; did you mean "times"?`,

		"{agent: {apiKey: x}}": "a file holds no secrets",
		"{agent: {instructions: use sk-or-v1-0123456789abcdef0123}}": "a file holds no secrets",
		"{agent: {model: fats}}":                                                            `did you mean "fast"?`,
		"{agent: {escalate: [fast]}}":                                                       `the model "fast" is no id`,
		"{agent: {maxTurns: 0}}":                                                            "maxTurns must be a whole number above zero",
		"{agent: {maxTurns: 2.5}}":                                                          "maxTurns must be a whole number",
		"{agent: {options: {temperature: '0,7'}}}":                                          "temperature must be a number",
		"{agent: {budget: {maxToolCalls: 0}}}":                                              "above zero",
		"{agent: {budget: {maxCost: -1}}}":                                                  "an amount of dollars",
		"{agent: {routing: {only: []}}}":                                                    "no provider is left",
		"{agent: {delegates: [{agent: {}}]}}":                                               "a delegate needs a name or a role",
		"{agent: {delegates: [{}]}}":                                                        "a delegate needs one of",
		"{agent: {}, runConfig: {additionalInstructions: x}}":                               `unknown key "additionalInstructions" in runConfig`,
		"{agent: {}, guardrails: [{}]}":                                                     "a guardrail needs one of",
		"{agent: {}, guardrails: [{pattern: '('}]}":                                         "missing closing )",
		"{agent: {}, guardrails: [{name: clam}]}":                                           `did you mean "calm"?`,
		"{agent: {}, verifiers: tests}":                                                     `there is no verifier "tests"; the host has none`,
		"{agent: {}, outputMode: Structured}":                                               "a structured output needs one of",
		"{agent: {}, structuredOutputType: Verdict}":                                        "structuredOutputType needs outputMode: Structured",
		"{agent: {}, outputMode: Structured, structuredOutputSchema: {type: text}}":         "the schema is invalid",
		"{agent: {}, outputMode: Structured, structuredOutputSchema: {$ref: 'other.json'}}": "the schema is invalid",

		"{agent: {}, task: ''}":                                        "task must be text that is not empty",
		"{agent: {model: ''}}":                                         "model must be text that is not empty",
		"{agentFile: ''}":                                              "agentFile must be text that is not empty",
		"{text: x, fallback: ''}":                                      "fallback must be text that is not empty",
		"{text: x, approval: ''}":                                      "approval must be text that is not empty",
		"{text: x}\nsettings: {defaultModel: ''}":                      "defaultModel must be text that is not empty",
		"{text: x, retry: {errors: []}}":                               "errors is empty",
		"{agent: {cheapest: {authors: []}}}":                           "authors is empty",
		"{agent: {}, runConfig: {tools: []}}":                          "use policy.tools",
		"{agent: {cheapest: {}, model: fast}}":                         "model does not apply to an agent with cheapest",
		"{agent: {options: {cache: 2h}}}":                              "cache must be 5m or 1h",
		"{agent: {options: {fallbacks: [a/a, a/b, a/c, a/d]}}}":        "there may be 3 fallbacks",
		"{agent: {options: {reasoning: {effort: low, maxTokens: 9}}}}": "keep one",
		"{agent: {options: {serverTools: [{}], plugins: [{id: a}]}}}":  `lacks the key "type"`,
		"{text: x}\n  x-base: {text: x}":                               "move it out of agents",
		"{text: x, loop: {maxPasses: 11}}\n  b: {text: x, dependsOn: a, loop: {to: a, maxPasses: 10}}": "in all its loops together",

		"{text: '{{ input'}":                                    "there is no }} to close it",
		"{text: '{{}}'}":                                        "unexpected token EOF",
		"{text: '{{ outputs.t }}'}":                             `"t" may not have run by then; add it to dependsOn`,
		"{text: '{{ t }}', dependsOn: t}":                       "the output of that node is outputs.t",
		"{text: '{{ outputs.my-node }}', dependsOn: my-node}":   `a name with a hyphen is written outputs["my-node"]`,
		"{text: '{{ outputs.t.score }}', dependsOn: t}":         `outputs.t is text, and has no field "score"`,
		"{text: '{{ outputs.v?.scoer }}', dependsOn: v}":        `has no field "scoer"; did you mean "score"?`,
		"{text: '{{ item }}'}":                                  "item is known only to the work of a map",
		"{text: '{{ pass }}'}":                                  "pass is known only within a loop",
		"{text: '{{ now() }}'}":                                 "there is no now()",
		"{text: '{{ ::now() }}'}":                               "there is no now()",
		"{text: '{{ $env }}'}":                                  `there is no variable or function "$env"`,
		"{text: '{{ uper(input) }}'}":                           `did you mean "upper"?`,
		"{text: x, when: '{{ true }}'}":                         "written without {{ }}",
		"{text: x, when: outputs.t, dependsOn: t}":              "it must give true or false, and gives text",
		"{text: x, when: outputs.t > 3, dependsOn: t}":          "mismatched types string and int",
		"{text: x, when: item > 3, map: {over: 1..2}}":          "item is known only",
		"{text: x, map: {over: input}}":                         "it must give a list, and gives text",
		"{text: x, map: {}}":                                    `map lacks the key "over"`,
		"{text: x, map: {over: '[]', onError: SkipDependents}}": "Stop or Isolate",

		"{text: x, loop: {}}":                                                                      "the loop has no end",
		"{text: x, loop: {maxPasses: 101}}":                                                        "raise settings.maxSteps too",
		"{text: x, loop: {to: t, maxPasses: 2}}":                                                   `cannot go back to "t"`,
		"{text: '{{ outputs.a }}', loop: {maxPasses: 2}}":                                          "its last output is previous.a",
		"{text: '{{ previous.t }}', loop: {maxPasses: 2}}":                                         `"t" is not in the loop`,
		"{text: x, retry: {errors: timeuot}}":                                                      `did you mean "timeout"?`,
		"{text: x, onError: Fallback}":                                                             "needs fallback",
		"{text: x, fallback: t}":                                                                   "must have recoveryOnly: true",
		"{text: x, recoveryOnly: true}":                                                            "no node has it as its fallback",
		"{node: measure, fallback: r}\n  r: {recoveryOnly: true, text: x}":                         "must give the same",
		"{text: x, fallback: r, onError: Isolate}\n  r: {recoveryOnly: true, text: x}":             "put onError: Isolate on the fallback",
		"{text: x, fallback: r}\n  r: {recoveryOnly: true, text: x, fallback: r}":                  "falls back to itself",
		"{text: x, fallback: r}\n  r: {recoveryOnly: true, text: x, dependsOn: t}":                 "dependsOn does not apply to a recovery node",
		"{text: x, fallback: r}\n  r: {recoveryOnly: true, text: x}\n  b: {text: x, dependsOn: r}": "depend on the node that it stands in for",
		"{text: x, policy: {tools: '['}}":                                                          "not a valid pattern",
		"{text: x, policy: {tools: [notte, 'delegate_to_x']}}":                                     `there is no tool "notte"; did you mean "note"?`,
		"{text: x, undo: {ask: x}}":                                                                "ask does not apply to an undo",
		"{text: x}\n  a/b: {text: x}":                                                              `a node cannot be named "a/b"`,
		"{text: x}\nworkspace: {version: 1, roots: [{id: a, path: /a}]}":                           `lacks the key "access"`,
		"{text: x}\nworkspace: {version: 1, roots: [{id: a, path: a, access: readOnly}]}":          "must be absolute",
		"{text: x}\nworkspace: {version: 1, roots: [{id: a, path: /a, access: readOnly}]}":         "a workspace is not granted",

		"{text: x, dependsOn: t, loop: {to: t, maxPasses: 2}}\n  b: {text: x, dependsOn: a, loop: {to: a, maxPasses: 2}}": "this loop overlaps another",
	} {
		w, err := workflow.Load([]byte(file(before+node)), newLab().Host)
		if got := faults(t, w, err); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%s\nwant one fault with: %s\n%s", node, want, err)
		}
	}
}

func TestLoopsThatWaitForEachOtherAreRefused(t *testing.T) {
	_, err := workflow.Load([]byte(file(`
  a1: {text: x}
  b1: {text: x}
  a2: {text: x, dependsOn: [a1, b1], loop: {to: a1, maxPasses: 2}}
  b2: {text: x, dependsOn: [a1, b1], loop: {to: b1, maxPasses: 2}}`)), workflow.Host{})
	require.ErrorContains(t, err, "workflow:5: this loop and another wait for each other")
}

func TestFaultsOfFiles(t *testing.T) {
	bomb := "x-0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("x-%d: &a%d [%s]\n", i+1, i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	var many strings.Builder
	for i := range 10_001 {
		fmt.Fprintf(&many, "\n  n%d: {text: x}", i)
	}
	for text, want := range map[string]string{
		"":                                     "workflow: it is empty",
		"# only a comment\n":                   "workflow: it is empty",
		"```yaml\n" + file(" {}\n```"):         "remove the Markdown fence",
		"name:\u00a0x\nagents: {}":             "put a plain space after the colon",
		"- a\n":                                "workflow:1: the file must be a mapping, and is a list",
		"name: x\n":                            `workflow:1: the file lacks the key "agents"`,
		"name: ' '\nagents: {a: {text: x}}\n":  "workflow:1: the workflow needs a name",
		file(" {}"):                            "workflow:2: agents is empty",
		file("\n- text: x"):                    "workflow:2: agents must be a mapping by name, and is a list",
		file("\n\ta: {text: x}"):               "workflow:3: it is not valid YAML: found character that cannot start any token while scanning for the next token; indent with spaces, not tabs",
		file("\n  a:\n    text: Note: x"):      `workflow:4: it is not valid YAML: mapping values are not allowed in this context; put quotes around text that has ": " in it`,
		file("\n  a:\n    text: {{ input }}!"): `put quotes around text that begins with "{{"`,
		file("\n\u00a0\u00a0a:\n\u00a0\u00a0\u00a0\u00a0text: x"):               "no-break spaces",
		file("\n  a: {text: caf\xe9}"):                                          "workflow:3: it is not valid UTF-8; save the file as UTF-8",
		file(" {a: {text: x}}\n---\nname: y"):                                   `workflow:4: a second document begins after "---"`,
		file(" &a {a: {workflow: {agents: *a}}}"):                               "the alias *a stands inside its own anchor",
		`{"name": "a",` + "\n" + `"name": "b", "agents": {"a": {"text": "x"}}}`: `workflow:2: the key "name" is there twice; the first is on line 1`,

		bomb + file(" {a: {text: x}}\ninputSchema: {enum: *a12}"): "more than 2000000 values once aliases are written out",
		"name: " + strings.Repeat("[", 100_000):                   "exceeded max depth of 64",
		strings.Repeat("[", 1000) + strings.Repeat("]", 1000):     "it nests more than 64 levels deep",
		file(" {a: {text: " + strings.Repeat("x", 8<<20) + "}}"):  "it is larger than 8 MiB",
		file(many.String()): "there are 10001 nodes; a workflow may have 10000",
		file(" {a: {text: '{{ " + strings.Repeat("(", 100_000) + " }}'}}"): "an expression may have",
	} {
		w, err := workflow.Load([]byte(text), newLab().Host)
		if got := faults(t, w, err); len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("%.200s\nwant one fault with: %s\n%.600s", text, want, err)
		}
	}
}

func TestWhatIsSharedCountsForEachUse(t *testing.T) {
	nodes := func(n int, format string) string {
		var all strings.Builder
		for i := range n {
			fmt.Fprintf(&all, "\n  n%d: "+format, i, i+1)
		}
		return all.String()
	}
	long := strings.Repeat("x", 1<<20)
	for name, text := range map[string]string{
		"a text":   "x-t: &t " + long + "\n" + file(nodes(200, "{text: *t, description: '%d'}")),
		"an agent": "x-a: &a {instructions: " + long + "}\n" + file(nodes(200, "{agent: *a, description: '%d'}")),
		"loops":    file("\n  n3000: {text: x}" + nodes(3000, "{text: x, dependsOn: n%d, loop: {to: n3000, maxPasses: 1}}")),
		"fallbacks": file("\n  n400: {text: x, recoveryOnly: true}" + nodes(400, "{text: x, recoveryOnly: true, fallback: n%d}") +
			strings.ReplaceAll(nodes(400, "{text: '%d', fallback: n0}"), "\n  n", "\n  m")),
	} {
		w, err := workflow.Load([]byte(text), newLab().Host)
		require.Len(t, faults(t, w, err), 1, name)
		require.ErrorContains(t, err, "more than 2000000 values", name)
	}
}

func TestTheListOfFaultsEnds(t *testing.T) {
	var agents strings.Builder
	for i := range 500 {
		fmt.Fprintf(&agents, "\n  n%d: {text: x, dependsOn: m%d}", i, i)
	}
	w, err := workflow.Load([]byte(file(agents.String())), workflow.Host{})
	require.Len(t, faults(t, w, err), 100)
	require.ErrorContains(t, err, "and perhaps more")
}
