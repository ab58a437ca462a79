package openroutertest

import (
	"context"
	"io"
	"net/http"
)

const maxBody = 64 << 20

func (s *Server) serveChat(w http.ResponseWriter, r *http.Request) {
	c, err := s.accept(w, r)
	if err != nil {
		err.write(w)
		return
	}
	out := &responder{w, r.Context()}
	g, err := s.answer(out, c)
	if err != nil {
		err.write(w)
		return
	}
	switch {
	case !out.sleep(g.Delay):
		g.cancelled.Store(true)
	case g.Fault != nil:
		g.Fault.serve(out, g)
	default:
		out.reply(g)
	}
}

// accept reads and captures a request, and makes the checks that precede the
// choice of a model.
func (s *Server) accept(w http.ResponseWriter, r *http.Request) (*call, *apiError) {
	body, refusal := readBody(w, r)
	if refusal != nil {
		return nil, refusal
	}
	c, err := parseCall(r.Header, body)
	s.capture(c.Request)
	if refusal := authenticate(r); refusal != nil {
		return nil, refusal
	}
	if err == nil {
		c.prefs, err = parsePreferences(c.wire.Provider)
	}
	if err == nil {
		err = c.validate()
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if s.keyLimit.IsSet() && s.remaining().Sign() <= 0 {
		return nil, refuse(http.StatusPaymentRequired, "Key limit exceeded: its $%s are spent.", s.keyLimit)
	}
	return c, nil
}

func readBody(w http.ResponseWriter, r *http.Request) ([]byte, *apiError) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		return nil, refuse(http.StatusRequestEntityTooLarge, "cannot read a body of at most %d bytes: %v", maxBody, err)
	}
	return body, nil
}

// answer tries the model and then its fallbacks. It bills before a byte is
// sent, so that the account is up to date by the time a client can look.
func (s *Server) answer(w *responder, c *call) (*generation, *apiError) {
	ids, err := s.candidates(c)
	var failed *generation
	for _, id := range ids {
		if failed != nil && !w.sleep(failed.Delay) {
			break
		}
		to, refusal := s.route(c, id)
		if failed, err = nil, refusal; err != nil {
			continue
		}
		req := c.Request
		req.Model = id
		reply, refusal := s.nextReply(w.ctx, req)
		if refusal != nil {
			return nil, refusal
		}
		g, refusal := s.generate(c, to, reply)
		if refusal != nil {
			return nil, refusal
		}
		s.account.bill(g)
		s.turns.remember(g, to.provider)
		switch g.Fault.(type) {
		case HTTPError, *HTTPError:
			failed = g
		default:
			return g, nil
		}
	}
	return failed, err
}

func (s *Server) nextReply(ctx context.Context, req Request) (Reply, *apiError) {
	s.mu.Lock()
	script, handler := s.script, s.handler
	if len(script) > 0 {
		s.script = script[1:]
	}
	s.mu.Unlock()

	switch {
	case len(script) > 0:
		return script[0], nil
	case handler != nil:
		return compute(ctx, handler, req)
	}
	last := req.Messages[len(req.Messages)-1]
	return Reply{}, refuse(http.StatusBadRequest, "openroutertest: no reply is left for the request that ends with "+
		"the %s message %q; queue one with Script or compute one with Handle", last.Role, prefix(last.Text(), 80))
}

// compute runs the user's function on a goroutine of its own, so that Close
// need not wait for it, and so that a panic or a failed assertion in it is a
// clear error instead of a dropped connection, which a client would retry.
func compute(ctx context.Context, handler func(Request) Reply, req Request) (Reply, *apiError) {
	var reply Reply
	err := refuse(http.StatusBadRequest, "openroutertest: the Handle function exited without a reply")
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if p := recover(); p != nil {
				err = refuse(http.StatusBadRequest, "openroutertest: the Handle function panicked: %v", p)
			}
		}()
		reply, err = handler(req), nil
	}()
	select {
	case <-done:
		return reply, err
	case <-ctx.Done():
		return Reply{}, refuse(http.StatusRequestTimeout, "the client went away")
	}
}
