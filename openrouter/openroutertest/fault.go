package openroutertest

import (
	"cmp"
	"io"
	"math"
	"net/http"
	"strconv"
	"time"
)

// Fault is a way for a reply to go wrong: an [HTTPError], [ErrorInBody],
// [NullChoices], [Cut], [Drop], [Silence] or [Raw].
//
// Cut, Drop and Silence strike after the model has done its work, so the reply
// is billed in full. The others cost nothing unless the reply sets a Cost.
type Fault interface {
	serve(w *responder, g *generation)
	// charge says how much of the reply is billed by default.
	charge() charge
}

type charge int

const (
	chargeAll charge = iota
	chargeTokensOnly
	chargeNothing
)

// HTTPError is an error status with OpenRouter's error body. If the request
// names fallback models, the server tries the next one with the next reply
// instead of sending the error.
type HTTPError struct {
	// Status defaults to 500, and Message to the status's name.
	Status  int
	Message string
	// ProviderMessage is the upstream's own words, sent as metadata.raw.
	ProviderMessage string
	// RetryAfter is sent in whole seconds, rounded up. That is longer than the
	// client of [Server.Config] will wait, so it returns the error at once.
	RetryAfter time.Duration
}

func (HTTPError) charge() charge { return chargeNothing }

func (f HTTPError) serve(w *responder, g *generation) {
	if f.RetryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(int(math.Ceil(f.RetryAfter.Seconds()))))
	}
	failure(cmp.Or(f.Status, http.StatusInternalServerError), f.Message, g.Provider, f.ProviderMessage).write(w)
}

// ErrorInBody is an error inside HTTP 200. It follows whatever the reply says,
// and comes with the usage.
type ErrorInBody struct {
	// Status is the error's own code. It defaults to 502, and Message to its
	// name.
	Status  int
	Message string
	// ProviderMessage is the upstream's own words, sent as metadata.raw.
	ProviderMessage string
}

func (ErrorInBody) charge() charge { return chargeTokensOnly }

func (f ErrorInBody) serve(w *responder, g *generation) {
	err := failure(cmp.Or(f.Status, http.StatusBadGateway), f.Message, g.Provider, f.ProviderMessage)
	w.begin(g)
	if g.streamed {
		w.streamContent(g)
		last := g.lastChunk()
		last.Error = err
		w.event(last)
		w.done()
		return
	}
	body := g.completion()
	if g.empty() {
		body.Error, body.Choices = err, nil
	} else {
		body.Choices[0].Error = err
	}
	w.json(body)
}

// NullChoices is HTTP 200 with neither an answer nor an error.
type NullChoices struct{}

func (NullChoices) charge() charge { return chargeNothing }

func (NullChoices) serve(w *responder, g *generation) {
	w.begin(g)
	if g.streamed {
		w.event(g.envelope())
		w.done()
	} else {
		w.json(g.envelope())
	}
}

// Cut ends the response early, but in good order as far as HTTP can tell. A
// stream has what the reply says, but no finish reason, usage or [DONE]. A
// plain response has half of its JSON.
type Cut struct{}

func (Cut) charge() charge { return chargeAll }

func (Cut) serve(w *responder, g *generation) {
	w.begin(g)
	if g.streamed {
		w.streamContent(g)
		return
	}
	body := encode(g.completion())
	w.send(body[:len(body)/2])
}

// Drop breaks the connection: at the point where [Cut] ends the response or,
// if the reply says nothing, before the headers.
type Drop struct{}

func (Drop) charge() charge { return chargeAll }

func (Drop) serve(w *responder, g *generation) {
	if !g.empty() {
		Cut{}.serve(w, g)
	}
	panic(http.ErrAbortHandler)
}

// Silence sends the headers and, in a stream, what the reply says. It then
// stalls until the client goes away or the server closes.
type Silence struct {
	// KeepAlive, if set, is the interval of comments or padding that show a
	// live connection to a model that makes no progress.
	KeepAlive time.Duration
}

func (Silence) charge() charge { return chargeAll }

func (f Silence) serve(w *responder, g *generation) {
	w.begin(g)
	if g.streamed {
		w.streamContent(g)
	}
	for f.KeepAlive > 0 && w.sleep(f.KeepAlive) {
		w.keepAlive(g)
	}
	<-w.ctx.Done()
	g.cancelled.Store(true)
}

// Raw is a response sent exactly as given, for whatever the other faults do
// not cover: a proxy's HTML page, or a stream of your own writing.
type Raw struct {
	// Status defaults to 200, and ContentType to "application/json".
	Status      int
	ContentType string
	Body        string
}

func (Raw) charge() charge { return chargeNothing }

func (f Raw) serve(w *responder, _ *generation) {
	w.Header().Set("Content-Type", cmp.Or(f.ContentType, contentJSON))
	w.WriteHeader(cmp.Or(f.Status, http.StatusOK))
	_, _ = io.WriteString(w, f.Body)
}
