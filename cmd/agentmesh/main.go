// Command agentmesh runs workflows from YAML and JSON files. See docs/command.md.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/run"
)

func main() {
	c := newConsole(os.Stdin, os.Stdout, os.Stderr)
	os.Exit(int(execute(interruptible(c), c, os.Args[1:])))
}

// interruptible returns a context that a signal ends, in the way that suspends a run.
func interruptible(c *console) context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel(run.ErrSuspended)
		for <-signals == syscall.SIGHUP { // a closing terminal sends several
			continue
		}
		if c.screen != nil {
			fmt.Fprint(c.screen.Out, "\r"+ansi.EraseScreenBelow)
		}
		fmt.Fprintln(c.err, `agentmesh: stopped at once; "agentmesh runs list" shows what can be resumed`)
		os.Exit(int(exitInterrupted))
	}()
	return ctx
}

// execute is the whole program.
func execute(ctx context.Context, c *console, args []string) exitCode {
	root := newRoot(c)
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	cmd, err := root.ExecuteContextC(ctx)
	return c.conclude(cmd, err)
}

func newRoot(c *console) *cobra.Command {
	root := &cobra.Command{
		Use:   "agentmesh",
		Short: "Run workflows of AI agents from YAML and JSON files",
		Long:  "Run workflows of AI agents from YAML and JSON files.\n\n" + exitCodesHelp,
		Example: `  agentmesh init review
  agentmesh run review/workflow.yaml --offline "We ship on Friday."`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(c.out)
	root.SetErr(c.err)
	root.AddCommand(
		initCommand(c), validateCommand(c), graphCommand(c), exportCommand(c), schemaCommand(c),
		runCommand(c), runsCommand(c), serveCommand(c), workerCommand(c), modelsCommand(c),
	)
	// Left to itself, cobra answers an unknown shell with its help and success.
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version + " " + info.GoVersion
	}
	return "(unknown)"
}
