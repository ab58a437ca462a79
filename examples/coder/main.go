// Coder has an agent fix a failing test in a scratch repository. The tests run in
// a sandbox, the agent is denied a deploy, and its work counts only if the harness
// saw the tests pass after the last change.
//
//	go run ./examples/coder
//
// It needs Linux and bubblewrap. With OPENROUTER_API_KEY set it uses OpenRouter,
// and spends at most $0.25. Without, it uses a local stand-in.
//
// Read coder.go first, then rules.go.
package main

import (
	"context"
	"embed"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/openrouter"
)

// The repository is in shell, so that its tests need no toolchain and no build
// cache. docs/sandbox.md shows a check for Go.
//
//go:embed testdata/repo
var files embed.FS

func main() {
	if err := command(demo.Interruptible(), os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "coder:", demo.Clean(err.Error()))
		os.Exit(1)
	}
}

func command(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "coder")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := checkOut(dir); err != nil {
		return err
	}
	cfg, stop := demo.Config(out, standIn)
	defer stop()
	client, err := openrouter.New(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = fix(govern(ctx, "developer"), client, dir, out)
	return err
}

// checkOut puts the repository in dir/repo.
func checkOut(dir string) error {
	repo, err := fs.Sub(files, "testdata/repo")
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(dir, "repo"), repo)
}
