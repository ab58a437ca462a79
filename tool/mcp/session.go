package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// handshaking is the last version of the protocol that begins with "initialize".
const handshaking = "2025-11-25"

// session is one life of a child, or one session over HTTP.
type session struct {
	*sdk.ClientSession
	child *child // nil over HTTP

	life context.Context
	end  context.CancelFunc
	// stale says that the server has forgotten the session, or no longer listens.
	stale atomic.Bool
	// calls counts those under way, and unanswered those that have timed out since the last answer.
	calls, unanswered atomic.Int32
}

// within is a timeout whose cause says how long it was.
func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, silenceError(limit))
}

type silenceError time.Duration

func (e silenceError) Error() string { return "no answer within " + time.Duration(e).String() }

// begin starts a child twice if the first has died of being asked for its versions, as some old ones do.
func (c *Client) begin(ctx context.Context) (*session, error) {
	s, err := c.open(ctx, "")
	if _, died := errors.AsType[*exitError](err); died && ctx.Err() == nil {
		return c.open(ctx, handshaking)
	}
	return s, err
}

func (c *Client) open(ctx context.Context, version string) (_ *session, err error) {
	s := &session{}
	var transport sdk.Transport
	var release func()
	if c.cfg.URL != "" {
		transport, release = overHTTP(&c.cfg)
	} else if s.child, err = startChild(&c.cfg); err != nil {
		return nil, err
	} else {
		transport, release = s.child, s.child.stop
	}
	s.life, s.end = context.WithCancel(c.life)
	if s.ClientSession, err = newSDKClient(c.cfg.StartTimeout/2).Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		release()
		s.end()
		return nil, s.explain(ctx, err)
	}
	c.watches.Go(func() {
		_ = s.Wait() // each call has been told why
		s.end()
	})
	c.watches.Go(func() {
		<-s.life.Done()
		_ = s.Close() // the server may be gone
		release()
	})
	return s, nil
}

// newSDKClient offers a server nothing. Some old ones ignore the question for their versions,
// so that is given up after a while, and the SDK goes on with the handshake.
func newSDKClient(patience time.Duration) *sdk.Client {
	client := sdk.NewClient(implementation(), &sdk.ClientOptions{
		Capabilities: &sdk.ClientCapabilities{}, MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
	client.AddSendingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
			if method == "server/discover" {
				var cancel context.CancelFunc
				ctx, cancel = context.WithTimeout(ctx, patience)
				defer cancel()
			}
			result, err := next(ctx, method, req)
			if page, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				noteListed(ctx, page)
			}
			return result, err
		}
	})
	return client
}

// alive pings a server that has let a call time out. One that was only slow keeps its state.
func (s *session) alive(ctx context.Context, patience time.Duration) bool {
	if s.life.Err() != nil || s.stale.Load() {
		return false
	}
	// A server that does one thing at a time cannot answer while it works for another caller.
	const tooMany = 3
	if n := s.unanswered.Load(); n == 0 || n < tooMany && s.calls.Load() > 0 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	_ = s.Ping(ctx, nil) // a refusal is an answer too
	if ctx.Err() != nil {
		return false
	}
	s.unanswered.Store(0)
	return true
}

// explain adds why the work in ctx has ended, and what a child has to say.
func (s *session) explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if s.child == nil {
		return err
	}
	if exit := s.child.exit(); exit != nil && ctx.Err() == nil {
		err = exit
	}
	if tail := s.child.stderr.String(); tail != "" {
		return fmt.Errorf("%w; the end of its stderr:\n%s", err, tail)
	}
	return err
}
