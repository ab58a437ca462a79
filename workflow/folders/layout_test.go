package folders_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/workflow"
	"github.com/agentmesh/agentmesh/workflow/folders"
)

func TestAFolderOfAgentAndWorkspaceFilesRunsAndExports(t *testing.T) {
	folder := t.TempDir()
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		"audit.yaml": `
name: Ledger audit
workspaceFile: workspace.json
agents:
  sums:
    agentFile: agents/sums.json
  finding:
    agentFile: agents/auditor.yaml
    outputMode: Structured
    structuredOutputType: "Books.Finding, Books"
    structuredOutputMode: Native
    runConfig:
      systemInstructions:
        append: Keep to the ledger.
      context:
        properties:
          auditId: audit-7
settings:
  maxConcurrency: 2`,
		"agents/sums.json":    `{"role": "Adder", "tools": ["read_file"]}`,
		"agents/auditor.yaml": "instructions: Audit.",
		"workspace.json": fmt.Sprintf(`{"version": 1, "defaultRootId": "reports", "roots": [
			{"id": "ledgers", "path": %q, "access": "readOnly"}, {"id": "reports", "path": "reports", "access": "readWrite"}]}`, filepath.Join(folder, "ledgers")),
		"ledgers/a.txt": "",
		"reports/a.txt": "",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(folder, files))
	type finding struct {
		Told string `json:"told"`
	}
	grant := &folders.Grant{Write: []string{folder}}
	defer grant.Close()
	host := workflow.Host{
		OpenWorkspace: grant.Open,
		Types:         map[string]*agent.Schema{"Books.Finding": agent.SchemaOf[finding]()},
		Chat: model.ChatFunc(func(ctx context.Context, req model.Request) (model.Response, error) {
			told := req.Messages[0].Text() + string(workflow.Properties(ctx)["auditId"])
			return model.Response{Message: model.Assistant(fmt.Sprintf(`{"told":%q}`, told))}, nil
		}),
	}
	w, err := workflow.LoadFile(filepath.Join(folder, "audit.yaml"), host)
	require.NoError(t, err)
	snapshot, err := w.Export()
	require.NoError(t, err)
	again, err := workflow.Load(snapshot, host)
	require.NoError(t, err)
	for _, w := range []*workflow.Workflow{w, again} {
		p, err := w.Compile()
		require.NoError(t, err)
		res, err := p.Run(t.Context(), workflow.State{Input: "2026"})
		require.NoError(t, err)
		require.Contains(t, res.State.Outputs["sums"], "Adder")
		require.JSONEq(t, `{"told":"Audit.\n\nKeep to the ledger.\"audit-7\""}`, res.State.Outputs["finding"])
	}
}
