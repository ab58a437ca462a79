package openrouter

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/model"
)

// drainTimeout bounds the wait for the end of a body that has said all it has
// to say. Reading to the end is what lets the connection be used again.
const drainTimeout = 100 * time.Millisecond

var errTooLarge = errors.New("response too large")

// reply is a response being read, under the limits on time and size. Its clock
// runs only while we wait for the server, so a slow caller causes no timeout.
type reply struct {
	header http.Header
	body   io.ReadCloser

	cfg    *Config
	caller context.Context
	ctx    context.Context
	cancel context.CancelFunc
	alarm  *time.Timer

	idle     time.Duration // the longest silence
	patience time.Duration // what is left of the wait for the next progress
	room     int
}

func newReply(caller context.Context, cfg *Config, stream bool) *reply {
	r := &reply{cfg: cfg, caller: caller, idle: cfg.Timeout, patience: cfg.Timeout, room: cfg.MaxResponseBytes}
	if stream {
		r.idle = min(cfg.IdleTimeout, cfg.Timeout)
	}
	r.ctx, r.cancel = context.WithCancel(caller)
	r.alarm = time.AfterFunc(r.idle, r.cancel)
	return r
}

func (r *reply) Read(p []byte) (int, error) {
	// The alarm need not ring if no single read has to wait.
	if r.patience <= 0 {
		r.cancel()
		return 0, r.ctx.Err()
	}
	start := time.Now()
	r.alarm.Reset(min(r.idle, r.patience))
	n, err := r.body.Read(p)
	r.alarm.Stop()
	r.patience -= time.Since(start)
	if r.room -= n; r.room < 0 {
		return 0, errTooLarge
	}
	return n, err
}

// progress notes a chunk of the answer, as opposed to a keep-alive.
func (r *reply) progress() { r.patience = r.cfg.Timeout }

func (r *reply) isEventStream() bool {
	return strings.HasPrefix(strings.ToLower(r.header.Get("Content-Type")), "text/event-stream")
}

func (r *reply) readAll(into *bytes.Buffer) ([]byte, error) {
	if _, err := into.ReadFrom(r); err != nil {
		return nil, r.explain(err, model.ErrTruncated)
	}
	return into.Bytes(), nil
}

func (r *reply) drain() {
	r.patience = drainTimeout
	_, _ = io.Copy(io.Discard, r) // the answer is whole either way
}

func (r *reply) close() {
	r.alarm.Stop()
	if r.body != nil {
		_ = r.body.Close()
	}
	r.cancel()
}

// explain turns a failure to send or to read into the error that a caller
// sees. It is of the given kind, unless one of our own limits caused it.
func (r *reply) explain(err error, kind model.ErrorKind) error {
	if ended := ctxerr.Of(r.caller); ended != nil {
		return fmt.Errorf("%s: %w", service, ended)
	}
	switch {
	case errors.Is(err, errTooLarge), errors.Is(err, bufio.ErrTooLong):
		e := failure(model.ErrBadResponse, "the response is larger than %d bytes (Config.MaxResponseBytes)", r.cfg.MaxResponseBytes)
		e.Retryable = false
		return e
	case r.ctx.Err() != nil && r.patience > 0 && r.idle < r.cfg.Timeout:
		return failure(model.ErrTimeout, "the stream was silent for %v (Config.IdleTimeout)", r.idle)
	case r.ctx.Err() != nil:
		return failure(model.ErrTimeout, "no answer for %v (Config.Timeout)", r.cfg.Timeout)
	}
	e := failure(kind, "%v", err)
	e.Err, e.Retryable = err, !wrongPeer(err)
	return e
}
