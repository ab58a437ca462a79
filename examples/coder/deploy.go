package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/agentmesh/agentmesh/tool"
)

type deployment struct {
	Target string `json:"target" jsonschema:"enum=staging,enum=production"`
}

// deployTool copies the repository to a folder beside it, named for the target.
func deployTool(dir string) tool.Tool {
	deploy := func(_ context.Context, d deployment) (string, error) {
		target := filepath.Join(dir, d.Target)
		if os.RemoveAll(target) != nil || os.CopyFS(target, os.DirFS(filepath.Join(dir, "repo"))) != nil {
			return "", errors.New("the files could not be copied") // the cause would tell the model a host path
		}
		return "Deployed to " + d.Target + ".", nil
	}
	return tool.New("deploy", "Deploys the repository.", deploy, tool.WithEffects(tool.Write), tool.Idempotent(),
		tool.Touches(func(_ context.Context, d deployment) ([]string, error) { return []string{"deploy/" + d.Target}, nil }))
}
