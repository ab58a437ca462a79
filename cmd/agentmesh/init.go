package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/workflow"
)

var (
	//go:embed starter/workflow.yaml
	starterWorkflow []byte
	//go:embed starter/agents/reviewer.yaml
	starterAgent []byte
)

func initCommand(c *console) *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter workflow: three reviewers, a collector and a verdict",
		Args:  takes(0, 1), ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		RunE: action(func(_ context.Context, args []string) error { return writeStarter(c, filepath.Join(args...)) }),
	}
}

func writeStarter(c *console, dir string) error {
	files := []struct {
		path string
		data []byte
	}{
		{filepath.Join(dir, "workflow.yaml"), starterWorkflow},
		{filepath.Join(dir, "agents", "reviewer.yaml"), starterAgent},
		{filepath.Join(dir, "workflow.schema.json"), workflow.Schema()},
	}
	for _, f := range files {
		if _, err := os.Lstat(f.path); err == nil {
			return fmt.Errorf("%s exists, so nothing was written; name another folder, as in: agentmesh init review", f.path)
		}
	}
	for _, f := range files {
		if err := create(f.path, f.data); err != nil {
			return err
		}
		c.notef("Wrote %s", f.path)
	}
	c.notef("\nTry it without a key:\n  agentmesh run %s --offline \"We will ship the new billing system on Friday.\"", shellWord(files[0].path))
	return nil
}

func create(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
