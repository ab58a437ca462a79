package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/internal/remote"
)

// grace is how long a child may take to end, once after its stdin is closed and once after SIGTERM.
const grace = time.Second

// child is a server's process, and the connection to it. The SDK's own leaves behind what the
// process has started, blocks for good if that stops reading, and fails at a line of chatter.
type child struct {
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  *os.File
	lines   *bufio.Scanner
	limit   int
	stderr  tail
	writing chan struct{}

	stop   func()
	exited chan struct{}
	// left says that the child closed a pipe before it was asked to stop.
	stopping, left atomic.Bool
}

// exitError is the end of a child.
type exitError struct{ state *os.ProcessState }

func (e *exitError) Error() string { return fmt.Sprintf("its process has ended (%v)", e.state) }

func startChild(cfg *Config) (_ *child, err error) {
	// The error of a start would blame the command.
	if info, err := os.Stat(cmp.Or(cfg.Dir, ".")); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("there is no folder %q for it to work in", cfg.Dir)
	}
	c := &child{cmd: exec.Command(cfg.Command, cfg.Args...), limit: cfg.MaxMessageBytes, writing: make(chan struct{}, 1), exited: make(chan struct{})}
	c.stop = sync.OnceFunc(c.terminate)
	c.cmd.Env = []string{} // nil would mean that of this process
	for name, value := range cfg.Env {
		c.cmd.Env = append(c.cmd.Env, name+"="+value)
	}
	// A pipe of our own can still be read once the process has been waited for.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = cfg.Dir, theirs, &c.stderr, grace/4
	isolate(c.cmd)
	if c.stdin, err = c.cmd.StdinPipe(); err == nil {
		started := make(chan error)
		go c.run(started)
		err = <-started
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	c.stdout, c.lines = stdout, bufio.NewScanner(stdout)
	c.lines.Buffer(nil, c.limit)
	return c, nil
}

func (c *child) run(started chan<- error) {
	// Linux takes the end of the thread that started a child for the death of its parent.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := c.cmd.Start()
	if started <- err; err != nil {
		return
	}
	_ = c.cmd.Wait() // the state says more
	kill(c.cmd.Process)
	close(c.exited)
}

// terminate asks in the order that the specification gives.
func (c *child) terminate() {
	c.stopping.Store(true)
	_ = c.stdin.Close()
	if !c.endsWithin(grace) {
		if interrupt(c.cmd.Process); !c.endsWithin(grace) {
			kill(c.cmd.Process)
		}
	}
	<-c.exited
	_ = c.stdout.Close()
}

func (c *child) endsWithin(limit time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// exit returns nil unless the process has ended by itself.
func (c *child) exit() error {
	if !c.left.Load() || !c.endsWithin(grace) {
		return nil
	}
	return &exitError{c.cmd.ProcessState}
}

// noteLeft takes a broken pipe for the child's doing, unless it is being stopped.
func (c *child) noteLeft() {
	if !c.stopping.Load() {
		c.left.Store(true)
	}
}

func (c *child) Connect(context.Context) (sdk.Connection, error) { return c, nil }

func (c *child) SessionID() string { return "" }

func (c *child) Close() error {
	c.stop()
	return nil
}

func (c *child) Read(context.Context) (jsonrpc.Message, error) {
	for c.lines.Scan() {
		line := bytes.TrimSpace(c.lines.Bytes())
		if m, err := jsonrpc.DecodeMessage(bytes.Clone(line)); err == nil {
			return m, nil
		}
		// Servers do log to stdout, and other hosts let them.
		fmt.Fprintf(&c.stderr, "%.200s\n", line)
	}
	if errors.Is(c.lines.Err(), bufio.ErrTooLong) {
		_ = c.stdout.Close() // or the child, which is still writing, would not see its stdin end
		return nil, remote.TooLarge(int64(c.limit))
	}
	c.noteLeft()
	return nil, io.EOF
}

// Write lets a message that it has begun go out whole, though its caller has stopped waiting.
func (c *child) Write(ctx context.Context, m jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(m)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	select {
	case c.writing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	d, done := remote.DeliveryOf(ctx), make(chan error, 1)
	earlier := d.Sent.Swap(true)
	go func() {
		defer func() { <-c.writing }()
		n, err := c.stdin.Write(append(line, '\n'))
		if err != nil {
			d.Sent.Store(earlier || n > 0)
			c.noteLeft()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
