// Package mcp connects to the Model Context Protocol in both directions.
//
// [Connect] starts a server or reaches it over HTTP, and [Client.Tools] gives its tools as
// ordinary ones, under policy, budget and journal. A server is not trusted: each of its tools
// counts as a write unless [Config.Declare] says otherwise, and it is offered no sampling, no
// roots and no elicitation.
//
// [NewHandler] serves the pipelines of a serve.Server as tools to other programs.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
)

var errClosed = errors.New("its client is closed")

// Client is a connection to one server, which it makes anew when that has ended. It is safe for
// concurrent use.
type Client struct {
	cfg    Config
	censor *strings.Replacer
	tools  []listed // by name

	life    context.Context
	end     context.CancelCauseFunc
	watches sync.WaitGroup

	turn    chan struct{} // held by whoever reads or replaces current
	current *session
}

// Connect starts or reaches the server, and lists its tools. The caller must close the client,
// which outlives ctx.
func Connect(ctx context.Context, cfg Config) (*Client, error) {
	c := &Client{cfg: cfg.complete(), censor: cfg.censor(), turn: make(chan struct{}, 1)}
	if err := c.cfg.check(); err != nil {
		return nil, fmt.Errorf("MCP server %q: %w", cfg.Name, err)
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	starting, cancel := within(ctx, c.cfg.StartTimeout)
	defer cancel()
	s, err := c.session(starting)
	if err == nil {
		if c.tools, err = c.list(starting, s); err != nil {
			err = s.explain(starting, fmt.Errorf("listing its tools: %w", err))
		}
	}
	if err != nil {
		_ = c.Close()
		return nil, c.failure(ctx, err)
	}
	return c, nil
}

// Name returns [Config.Name].
func (c *Client) Name() string { return c.cfg.Name }

// Close cuts off the calls under way, and returns once the server's process and those that it
// has started are gone.
func (c *Client) Close() error {
	c.end(errClosed)
	c.turn <- struct{}{} // after this, nobody begins a session
	defer func() { <-c.turn }()
	c.watches.Wait()
	return nil
}

// failure keeps only the words of err, since what it wraps may hold secrets.
func (c *Client) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("MCP server %q: %w", c.cfg.Name, ctx.Err())
	}
	const most = 4 << 10
	return fmt.Errorf("MCP server %q: %s", c.cfg.Name, cut(c.censor.Replace(err.Error()), most))
}

// session returns one that is alive, as far as anybody can tell.
func (c *Client) session(ctx context.Context) (_ *session, err error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.life.Err() != nil {
		return nil, errClosed
	}
	if s := c.current; s != nil {
		if s.alive(ctx, min(c.cfg.StartTimeout/3, c.cfg.Timeout)) {
			return s, nil
		}
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		// Two copies of a server may want the same files or ports.
		if s.end(); s.child != nil {
			select {
			case <-s.child.exited:
			case <-ctx.Done():
				return nil, context.Cause(ctx)
			}
		}
	}
	// The SDK keeps the values of this context, and so must not get those of a run.
	starting, cancel := within(c.life, c.cfg.StartTimeout)
	defer cancel()
	starting, stop := context.WithCancelCause(starting)
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(context.Cause(ctx)) })()
	c.current, err = c.begin(starting)
	return c.current, err
}
