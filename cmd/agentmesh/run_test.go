package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

func TestInput(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", echoFile)
	d.write("in.txt", "\xff\xfe\xe9\x00\r\x00\n\x00")
	endless, _ := io.Pipe()
	require.Equal(t, "two words", d.pipe(endless, exitOK, "run", "w.yaml", "two", "words").out)
	require.Equal(t, "é\r\n", d.pipe(endless, exitOK, "run", "w.yaml", "--input-file", "in.txt").out)
	require.Equal(t, "piped\n", d.pipe(strings.NewReader("\uFEFFpiped\n"), exitOK, "run", "w.yaml").out)
	require.Equal(t, "dash", d.pipe(strings.NewReader("dash"), exitOK, "run", "w.yaml", "-").out)
	require.Contains(t, d.pipe(strings.NewReader("caf\xe9"), exitUsage, "run", "w.yaml").err, "save it as UTF-8")
	require.Contains(t, d.pipe(strings.NewReader(strings.Repeat("a", 5<<20)), exitUsage, "run", "w.yaml").err, "larger than 4 MB")

	d.write("w.yaml", agentFile)
	require.Contains(t, d.do(exitUsage, "run", "w.yaml", "--offline").err, "--input-file")
	require.Len(t, decoded[[]summary](d, exitOK, "runs", "list"), 4)
}

func TestAMissingKeyIsNoStandIn(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", agentFile)
	require.Contains(t, d.do(exitSetup, "run", "w.yaml", "hi").err, "--offline")
	require.Equal(t, statusRefused, decoded[report](d, exitSetup, "run", "w.yaml", "hi").Status)
	require.Contains(t, d.do(exitSetup, "models").err, "--offline")
	require.NoFileExists(t, d.store)
}

func TestReportAgreesWithTheService(t *testing.T) {
	d := newDesk(t)
	srv := d.service()
	srv.Handle(func(req openroutertest.Request) openroutertest.Reply { return openroutertest.Say(req.Model) })
	d.write("w.yaml", agentFile)
	r := decoded[report](d, exitOK, "run", "w.yaml", "hi")
	require.Equal(t, srv.Billed(), r.Usage)
	require.Equal(t, run.Completed, r.Status)
	require.False(t, r.Offline)
	require.JSONEq(t, `"`+defaultModel+`"`, string(r.Outputs["say"]))

	t.Setenv("AGENTMESH_MODEL", "example/small")
	require.Equal(t, printed{out: "example/small"}, d.do(exitOK, "run", "w.yaml", "hi", "-q"))
	require.Equal(t, "example/no-tools", d.do(exitOK, "run", "w.yaml", "hi", "--model", "example/no-tools").out)

	require.Contains(t, decoded[report](d, exitBudget, "run", "w.yaml", "hi", "--max-cost", "0").Error, "budget")
	require.Len(t, srv.Requests(), 3)
}

func TestControlCodesReachOnlyAPipedStdout(t *testing.T) {
	d := newDesk(t)
	d.service().Script(openroutertest.Say(hostile), openroutertest.Fail(openroutertest.HTTPError{Status: 400, Message: hostile}))
	d.write("w.yaml", agentFile)
	require.Equal(t, hostile, d.do(exitOK, "run", "w.yaml", "hi").out)
	requireHarmless(t, d.do(exitFailed, "run", "w.yaml", "hi").err)

	d.write("w.yaml", echoFile)
	requireHarmless(t, d.do(exitOK, "run", "w.yaml", hostile, "--json").out)
	require.Equal(t, hostile, decoded[struct{ Outputs map[string]string }](d, exitOK, "run", "w.yaml", hostile).Outputs["say"])
	requireHarmless(t, d.do(exitOK, "runs", "show", decoded[[]summary](d, exitOK, "runs", "list")[0].RunID).out)
}

func TestSeveralFinalNodesAndTheirProgress(t *testing.T) {
	d := newDesk(t)
	d.write("w.yaml", `
name: w/x
agents:
  draft: {text: 'pass {{ pass }}', loop: {maxPasses: 2}}
  copy: {dependsOn: [draft], text: '{{ outputs.draft }}'}
  never: {dependsOn: [draft], when: 'false', text: x}
  each: {dependsOn: [draft], map: {over: '1..2'}, text: '{{ item }}'}
`)
	p := d.do(exitOK, "run", "w.yaml")
	require.Equal(t, "## copy\n\npass 2\n\n## each\n\n[\"1\",\"2\"]\n", p.out)
	for _, line := range []string{"copy: done\n", "never: skipped", "each: 2 of 2 items\n"} {
		require.Contains(t, p.err, line)
	}
	for _, line := range []string{"(loop)", "(done)", "never: done"} {
		require.NotContains(t, p.err, line)
	}
}

func TestFailures(t *testing.T) {
	d := newDesk(t)
	d.service().Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Fail(openroutertest.HTTPError{Status: 400, Message: "no luck"})
	})
	const head = "name: w\nagents:\n  ok: {text: fine}\n  bad: {dependsOn: [ok], agent: {role: R}, "

	d.write("w.yaml", head+"onError: Stop}\n")
	r := decoded[report](d, exitFailed, "run", "w.yaml", "hi")
	require.Equal(t, run.Failed, r.Status)
	require.Contains(t, r.Error, "no luck")
	require.Contains(t, r.Outputs, "ok")

	d.write("w.yaml", head+"onError: Isolate}\n")
	require.Regexp(t, "w/bad failed: .*no luck", d.do(exitPartial, "run", "w.yaml", "hi", "-q").err)
	id := decoded[report](d, exitPartial, "run", "w.yaml", "hi").RunID
	require.Contains(t, d.do(exitOK, "runs", "show", id).out, "no luck")
	d.do(exitPartial, "runs", "resume", id)

	d.write("w.yaml", head+"fallback: spare}\n  spare: {recoveryOnly: true, text: spared}\n")
	p := d.do(exitOK, "run", "w.yaml", "hi")
	require.Equal(t, "spared", p.out)
	require.Contains(t, p.err, "spare stood in")

	d.write("w.yaml", head+"fallback: worse}\n  worse: {recoveryOnly: true, agent: {role: R}, fallback: spare}\n  spare: {recoveryOnly: true, text: spared}\n")
	require.Equal(t, "spared", d.do(exitOK, "run", "w.yaml", "hi").out)
}

const writerFile = `
name: writer
settings: {policy: {approve: [write]}}
workspace: {version: 1, roots: [{id: out, path: out, access: readWrite}]}
agents:
  save: {tool: write_file, arguments: {path: note.txt, content: '{{ input }}'}}
`

func TestGrants(t *testing.T) {
	d := newDesk(t)
	far := t.TempDir()
	d.write(filepath.Join(far, "note.txt"), "far away")
	d.write("w.yaml", "name: w\nworkspace: {version: 1, roots: [{id: r, path: '"+far+"', access: readOnly}]}\n"+
		"agents: {look: {tool: read_file, arguments: {path: note.txt}}}\n")
	require.Regexp(t, "(?s)w.yaml:2: .*--allow-read ", d.do(exitNotGranted, "run", "w.yaml").err)
	require.Contains(t, d.do(exitOK, "run", "w.yaml", "--allow-read", far).out, "far away")

	require.NoError(t, os.Mkdir("out", 0o700))
	d.write("w.yaml", writerFile)
	require.Contains(t, d.do(exitNotGranted, "run", "w.yaml", "x", "--allow-read", "out").err, "--allow-write ")

	d.write("w.yaml", "name: w\nworkspace: {version: 1, roots: [{id: r, path: out, access: readOnly}]}\n"+
		"agents: {sh: {tool: run_command, arguments: {command: 'true'}}}\n")
	require.Contains(t, d.do(exitNotGranted, "run", "w.yaml").err, "--allow-shell")

	d.write("w.yaml", "name: w\nsettings: {policy: {network: true}}\nagents: {a: {text: x}}\n")
	require.Contains(t, d.do(exitNotGranted, "run", "w.yaml").err, "--allow-network")
	d.do(exitOK, "run", "w.yaml", "--allow-network")
}

func TestOfflineRunsAnyWorkflow(t *testing.T) {
	d := newDesk(t)
	srv := d.service()
	d.write("score.json", "\uFEFF"+`{"type":"integer","minimum":3,"maximum":9}`)
	d.write("w.yaml", `
name: any
agents:
  odd: {agent: {role: R, model: '~some/unheard-of:thinking', options: {fallbacks: [other/one], maxTokens: 5}, routing: {only: [nobody]}}}
  thrifty: {agent: {role: R, model: a/b, routing: {maxPrice: {prompt: 0.001, completion: 0.001}}}}
  cheap: {agent: {role: R, cheapest: {authors: [mistralai], reasoning: true, minContext: 2000000, maxPromptPrice: 0.01}}}
  guarded: {agent: {role: R}, guardrails: [{minLength: 300}, {pattern: '^VERDICT: (yes|no)'}]}
  brief: {agent: {role: R, delegates: [{agent: {role: Helper}}], canGiveUp: true}, guardrails: [{maxLength: 10}]}
  native: {agent: {role: R}, outputMode: Structured, structuredOutputType: Score}
  byTool: {agent: {role: R}, outputMode: Structured, structuredOutputType: Score, structuredOutputMode: Tool}
  again:
    agent: {role: R}
    outputMode: Structured
    structuredOutputSchema: {type: object, properties: {more: {type: boolean}}, required: [more]}
    loop: {while: outputs.again.more}
`)
	require.Contains(t, d.do(exitInvalid, "run", "w.yaml", "hi", "--offline").err, "--type NAME=FILE")
	for _, limit := range [][]string{nil, {"--max-cost", "0.01"}} {
		r := decoded[report](d, exitOK, append([]string{"run", "w.yaml", "hi", "--offline", "--type", "Score=score.json"}, limit...)...)
		require.Len(t, r.Outputs, 8)
		require.Equal(t, 9, r.Usage.ModelCalls)
		require.JSONEq(t, "3", string(r.Outputs["byTool"]))
		require.Equal(t, offlineNotice, r.Notice)
		require.Contains(t, d.do(exitOK, "runs", "show", r.RunID).out, offlineNotice)
	}
	require.Contains(t, d.do(exitOK, "runs", "list").out, "not real")
	require.Empty(t, srv.Requests())
}

func TestErrorsNameTheKeysOfTheFile(t *testing.T) {
	d := newDesk(t)
	d.service(openroutertest.WithModels(append(openroutertest.Models(), openroutertest.Model{ID: "gratis/one", ContextLength: 100_000})...)).
		Handle(func(openroutertest.Request) openroutertest.Reply {
			return openroutertest.Call("write_file", `{"path":"a","content":"more than a few tokens"}`)
		})
	require.NoError(t, os.Mkdir("out", 0o700))
	for node, want := range map[string]string{
		"agent: {maxTurns: 1}":                   "raise maxTurns",
		"agent: {options: {maxTokens: 1}}":       "raise options.maxTokens",
		"agent: {options: {extra: {model: x}}}":  "options.extra",
		"agent: {cheapest: {authors: [gratis]}}": "cheapest.includeFree",
		"agent: {maxTurns: 1}, onError: Isolate": "raise maxTurns",
		"retry: {}, workflow: {agents: {b: {tool: edit_file, arguments: {path: a, old: x, new: xx}}, c: {dependsOn: b, agent: {maxTurns: 1}}}}": "retry.repeatWrites",
	} {
		d.write("out/a", "x")
		d.write("w.yaml", "workspace: {version: 1, roots: [{id: out, path: out, access: readWrite}]}\nagents: {a: {"+node+"}}")
		code := exitFailed
		if strings.Contains(node, "Isolate") {
			code = exitPartial
		}
		p := d.do(code, "run", "w.yaml", "hi", "--allow-write", "out", "--json")
		shown := d.do(exitOK, "runs", "show", decoded[[]summary](d, exitOK, "runs", "list")[0].RunID)
		for _, text := range []string{p.out, p.err, shown.out} {
			require.Contains(t, text, want)
			require.NotRegexp(t, `\w\.[A-Z][a-z]`, text)
		}
	}
}

func TestMediaIsNeverDropped(t *testing.T) {
	d := newDesk(t)
	picture := []model.Media{{MIME: "image/png", Data: []byte("\x89PNG\r\n\x1a\n")}}
	srv := d.service()
	srv.Script(openroutertest.Reply{Text: "Here.", Images: picture}, openroutertest.Reply{Images: picture})
	d.write("w.yaml", agentFile)
	for range 2 {
		require.Contains(t, d.do(exitFailed, "run", "w.yaml", "hi").err, "a picture or sound")
	}
	for _, node := range []string{"agent: {options: {outputs: [image]}}", "agent: {role: R}, runConfig: {options: {outputs: [text, audio]}}"} {
		d.write("w.yaml", "agents:\n  a: {"+node+"}")
		require.Regexp(t, "w.yaml:2: .*pictures or sound", d.do(exitInvalid, "validate", "w.yaml").err)
	}
}
