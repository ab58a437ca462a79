package workflow_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/workflow"
)

func tree(files map[string]string) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

// systemPrompts runs w, and returns what each of its agents was told to be.
func systemPrompts(t *testing.T, l *lab, w *workflow.Workflow) (prompts []string) {
	t.Helper()
	p, err := w.Compile()
	require.NoError(t, err)
	l.requests = nil
	_, err = p.Run(t.Context(), workflow.State{Input: `{"score": 1}`})
	require.NoError(t, err)
	for _, req := range l.requests {
		prompts = append(prompts, req.Messages[0].Text())
	}
	return prompts
}

func TestFilesAreFoundFromTheFileThatNamesThemAndExportedWithIt(t *testing.T) {
	files := tree(map[string]string{
		"flows/main.yaml": file(`
  a: {agentFile: agents/one.json}
  b: {agentFile: 'agents\one.json', dependsOn: a, runConfig: {systemInstructions: {append: More.}}}
  c: {workflowFile: ../inner/flow.yml, dependsOn: b, task: "{{ input }}"}`),
		"flows/agents/one.json": "{\n\t\"instructions\": \"One \\ud83d\\ude00\",\n\t\"delegates\": [{\"agentFile\": \"../../inner/two.yaml\"}]\n}",
		"inner/flow.yml":        "agents: {x: {agentFile: two.yaml, outputMode: Structured, structuredOutputType: Verdict, structuredOutputMode: Native}}",
		"inner/two.yaml":        "role: Two",
	})
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, files))
	l, want := newLab(), []string{"One 😀", "One 😀\n\nMore.", "Your role: Two"}

	embedded, err := workflow.LoadFS(files, "flows/main.yaml", l.Host)
	require.NoError(t, err)
	require.Equal(t, want, systemPrompts(t, l, embedded))
	onDisk, err := workflow.LoadFile(filepath.Join(folder, "flows", "main.yaml"), l.Host)
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(folder))
	require.Equal(t, want, systemPrompts(t, l, onDisk))
	require.Equal(t, [][]string{{"a", "b", "c"}, {"c"}}, [][]string{onDisk.Nodes(), onDisk.Final()})

	snapshot, err := onDisk.Export()
	require.NoError(t, err)
	require.NotContains(t, string(snapshot), "File")
	require.Equal(t, 1, strings.Count(string(snapshot), "One"), "what is shared is written once")
	again, err := workflow.Load(snapshot, l.Host)
	require.NoError(t, err)
	require.Equal(t, want, systemPrompts(t, l, again))
}

func TestAWorkflowWithNoNameHasThatOfItsFile(t *testing.T) {
	w, err := workflow.LoadFS(tree(map[string]string{"flows/audit.v2.yaml": "agents: {a: {text: x}}"}), "flows/audit.v2.yaml", workflow.Host{})
	require.NoError(t, err)
	snapshot, err := w.Export()
	require.NoError(t, err)
	require.Equal(t, []string{"audit.v2", "audit.v2"}, []string{w.Name(), compile(t, workflow.Host{}, string(snapshot)).Name()})
}

func TestFaultsOfNamedFiles(t *testing.T) {
	files := map[string]string{
		"main.yaml": file(`
  a: {agentFile: missing.yaml}
  b: {agentFile: typo.yaml}
  c: {agentFile: typo.yaml}
  d: {agentFile: broken.json}
  e: {agentFile: self.yaml}
  f: {workflowFile: main.yaml}
  g: {agentFile: ../outside.yaml}
  h: {agentFile: deep0.yaml}`),
		"typo.yaml":   "role: x\ngaol: y",
		"broken.json": "{\n  \"role\": \"x\",\n}",
		"self.yaml":   "role: x\ndelegates: [{agentFile: self.yaml}]",
	}
	for i := range 12 {
		files[fmt.Sprint("deep", i, ".yaml")] = fmt.Sprintf("role: x\ndelegates: [{agentFile: deep%d.yaml}, {agentFile: deep%[1]d.yaml}]", i+1)
	}
	w, err := workflow.LoadFS(tree(files), "main.yaml", newLab().Host)
	require.Equal(t, []string{
		`broken.json:3: it is not valid JSON: invalid character '}' looking for beginning of object key string; remove the comma before it`,
		`deep9.yaml:2: workflows and delegates nest more than 10 deep`,
		`main.yaml:3: agentFile: open missing.yaml: file does not exist`,
		`main.yaml:8: workflowFile: "main.yaml" leads back to itself`,
		`main.yaml:9: agentFile: "../outside.yaml" is outside the file system that the workflow is loaded from`,
		`self.yaml:2: agentFile: "self.yaml" leads back to itself`,
		`typo.yaml:2: unknown key "gaol" in the file; did you mean "goal"?`,
	}, faults(t, w, err))
}

func TestFilesAsPeopleSaveThemLoadTheSame(t *testing.T) {
	const clean = "name: test\nagents:\n  a:\n    agent:\n      instructions: |\n        Prüfe.\n        审查。\n      canGiveUp: true\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	const asJSON = `{"$schema": "s.json", "name": "test", "agents": {"a": {"agent": {"instructions": "Pr\u00fcfe.\n审查。\n"}}}}`
	for name, text := range map[string]string{
		"clean":      clean,
		"BOM":        "\uFEFF" + clean,
		"CRLF":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":         strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":     utf16,
		"markers":    "%YAML 1.1\n---\n# a comment\n" + clean + "---\n",
		"YAML 1.2":   "%YAML 1.2\n---\n" + clean + "...\n",
		"yes":        strings.Replace(clean, "true", "Yes", 1),
		"JSON":       asJSON,
		"JSON, BOM":  "\uFEFF" + asJSON + "\r\n",
		"merge keys": "x-base: &base {instructions: no, canGiveUp: true}\nx-own: &own {instructions: \"Prüfe.\\n审查。\\n\"}\n" + file(" {a: {agent: {<<: [*own, *base]}}}"),
	} {
		l := newLab()
		w, err := workflow.Load([]byte(text), l.Host)
		require.NoError(t, err, name)
		require.Equal(t, []string{"Prüfe.\n审查。\n"}, systemPrompts(t, l, w), name)
	}
}

func TestAFaultyHostIsRefused(t *testing.T) {
	l := newLab()
	l.Tools = append(l.Tools, l.Tools[0])
	l.Guardrails = append(l.Guardrails, nil)
	_, err := workflow.Load([]byte(file(" {a: {text: x}}")), l.Host)
	require.EqualError(t, err, "workflow host: two of its tools are named \"note\"\none of its guardrails is nil")
	_, err = workflow.Load([]byte(file(" {a: {agent: {}}}")), workflow.Host{})
	require.ErrorContains(t, err, "the host has no Chat")
}

// manual returns the workflows in the docs.
func manual(t testing.TB) (files []string) {
	text, err := os.ReadFile("../docs/workflows.md")
	require.NoError(t, err)
	for _, block := range regexp.MustCompile("(?s)```yaml\r?\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		if files = append(files, block[1]); !strings.HasPrefix(block[1], "name:") {
			files[len(files)-1] = "name: test\n" + block[1]
		}
	}
	require.NotEmpty(t, files)
	return files
}

func TestTheManualsWorkflowsLoadAndFitTheSchemaForEditors(t *testing.T) {
	editor, err := guardrail.JSONSchema(workflow.Schema())
	require.NoError(t, err)
	check := func(text string) error {
		var value any
		require.NoError(t, yaml.Load([]byte(text), &value))
		doc, err := json.Marshal(value)
		require.NoError(t, err)
		return editor.Check(t.Context(), string(doc))
	}
	l := newLab()
	l.Types["MyApp.Answer"] = agent.SchemaOf[Verdict]()
	l.OpenWorkspace = func(workflow.Workspace) ([]tool.Tool, error) {
		return []tool.Tool{tool.New("read_file", "", func(context.Context, struct{}) (string, error) { return "", nil })}, nil
	}
	for _, text := range manual(t) {
		_, err := workflow.LoadFS(tree(map[string]string{"main.yaml": text, "agents/lawyer.yaml": "role: Lawyer"}), "main.yaml", l.Host)
		require.NoError(t, err, text)
		require.NoError(t, check(text), text)
	}
	for _, node := range []string{"{agnet: {}}", "{text: x, onError: Ignore}", "{text: x, timeout: 30}", "{text: x, map: {}}", "{agent: {maxTurns: 0}}"} {
		require.Error(t, check(file(" {a: "+node+"}")), node)
	}
}

// Whatever loads also compiles and exports, and its export is a fixed point.
func FuzzLoad(f *testing.F) {
	for _, text := range manual(f) {
		f.Add(text)
	}
	f.Add(file(" {a: &a {text: \" x\\r\\n\\t\"}, b: {<<: *a, dependsOn: a, map: {over: 1..2}, loop: {to: a, maxPasses: 2}}}"))
	f.Add(`{"name": "n", "agents": {"<<": {"tool": "note", "arguments": {"text": "{{ '}}' }}", "times": 1e2}}}}`)
	l := newLab()
	f.Fuzz(func(t *testing.T, text string) {
		w, err := workflow.Load([]byte(text), l.Host)
		if err != nil {
			for _, fault := range faults(t, w, err) {
				require.NotContains(t, fault, `pipeline "`, "the engine found what the loader should have")
			}
			return
		}
		_, err = w.Compile()
		require.NoError(t, err)
		snapshot, err := w.Export()
		require.NoError(t, err)
		again, err := workflow.Load(snapshot, l.Host)
		require.NoError(t, err, "%s", snapshot)
		second, err := again.Export()
		require.NoError(t, err)
		require.Equal(t, string(snapshot), string(second))
	})
}

// Any text comes through a file, its export and a template as it was.
func FuzzText(f *testing.F) {
	for _, text := range []string{"a", " a\n\n", "a\r\nb\u2028\u0085", "true", "1e3", "}} \\\" {{", "a:\n  - b #c", "\uFEFFa\x7f"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) || strings.Contains(text, "sk-or-") {
			return
		}
		template := strings.ReplaceAll(text, "{", `{{ "{" }}`) + "{{ input }}"
		doc, err := json.Marshal(map[string]any{"name": "n", "agents": map[string]any{
			"a": map[string]any{"text": template},
			"b": map[string]any{"text": "{{ context.text }}", "runConfig": map[string]any{"context": map[string]any{"properties": map[string]any{"text": text}}}},
		}})
		require.NoError(t, err)
		w, err := workflow.Load(doc, workflow.Host{})
		require.NoError(t, err)
		snapshot, err := w.Export()
		require.NoError(t, err)
		res, err := compile(t, workflow.Host{}, string(snapshot)).Run(t.Context(), workflow.State{Input: text})
		require.NoError(t, err)
		require.Equal(t, outputs{"a": text + text, "b": text}, res.State.Outputs)
	})
}
