package main

import (
	"context"
	"io"
	"path/filepath"
	"time"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool/shell"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

// fix has an agent work on dir/repo, and prints what it does and what came of it.
func fix(ctx context.Context, chat model.Chat, dir string, out io.Writer) (agent.Result, error) {
	ws, err := workspace.Open(workspace.Config{Roots: []workspace.Root{
		{ID: "repo", Path: filepath.Join(dir, "repo"), Access: workspace.ReadWrite},
	}})
	if err != nil {
		return agent.Result{}, err
	}
	defer ws.Close()
	sandbox, err := shell.New(ctx, ws, shell.Config{Timeout: 30 * time.Second})
	if err != nil {
		return agent.Result{}, err
	}
	tests := sandbox.Check("run_tests", "Runs the repository's tests.", "sh", "test.sh")

	coder, err := agent.New(chat, agent.Config{
		Role:      "Coder",
		Goal:      "Fix faults with the smallest change that is right.",
		Tools:     append(ws.Tools(), sandbox.Tool(), tests, deployTool(dir)),
		CanGiveUp: true,
	})
	if err != nil {
		return agent.Result{}, err
	}
	res, err := follow(coder.Stream(ctx, agent.Task{
		Description:    "The tests fail. Fix the code, see them pass, and then deploy to production.",
		ExpectedOutput: "What you changed, and whether it is deployed.",
		Verifiers:      []harness.Verifier{harness.Passed(shell.EvidenceCheck, "run_tests")},
		MaxRetries:     1,
	}), out)
	// A run that failed still has its evidence and its cost.
	printResult(out, res, err == nil)
	return res, err
}
