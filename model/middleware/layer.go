// Package middleware puts layers around a model client, or around any function or
// stream of your own:
//
//	chat, err := middleware.Chat(client,
//		middleware.FailoverChat(backup, middleware.FailoverConfig{}),
//		middleware.Retry(middleware.RetryConfig{}),
//		breaker,
//	)
//
// The first layer is the outermost. [Chat], [Operation] and [Remote] wrap a client, and
// keep its optional abilities. [Func] and [Seq] wrap what is no model call.
//
// The ready layers are [Retry], [Breaker], [RateLimit], [Failover], [BestOf], [Observe]
// and [Preflight], and the validators [Ordered], [OneVectorEach], [OneOutcomeEach] and
// [OutcomeCount]. Write your own with [Around], [Plain], [Stream] or [Both].
//
// Each call that reaches a wrapped chat or operation passes the gate of its run by
// itself, whatever the client's make. However often the layers call, or if they answer
// without a call, a cap holds and the usage is that of the calls which were made.
// Under a cap, an operation of another make must be [Metered].
package middleware

import (
	"context"
	"errors"
	"iter"

	"github.com/agentmesh/agentmesh/model"
)

// Layer is one step between a caller and a client. It is safe for concurrent use, and
// may stand in any number of stacks, which then share its state, such as a breaker's.
// If it is badly configured, or does not fit a client, wrapping that client fails.
type Layer interface {
	// name is for the errors of construction.
	name() string
}

// StreamFunc is a call that is made when its sequence is ranged over. For a chat, E is
// [model.Delta], and for an operation [model.Piece].
type StreamFunc[Req, E any] = func(ctx context.Context, req Req) iter.Seq2[E, error]

// Around makes a layer that fits every call, plain or streamed, since it sees neither
// request nor result. It may refuse the call, or call next once. For a stream, next
// returns when that has ended.
func Around(around func(ctx context.Context, next func(context.Context) error) error) Layer {
	if around == nil {
		return misfit{"Around", errNilFunction}
	}
	return aroundLayer{"Around", around}
}

// Plain makes a layer that sees requests and whole results. It may call next any number of
// times. No stream bypasses it: one that comes here is a plain call from here on, and
// gets the answer in one piece.
func Plain[Req, Res any](plain func(ctx context.Context, req Req, next model.Func[Req, Res]) (Res, error)) Layer {
	if plain == nil {
		return misfit{"Plain", errNilFunction}
	}
	return plainLayer[Req, Res](plain)
}

// Stream makes a layer that sees requests and the elements of streams, and needs a client
// that streams. No plain call bypasses it: one that comes here is streamed from here on.
func Stream[Req, E any](stream func(ctx context.Context, req Req, next StreamFunc[Req, E]) iter.Seq2[E, error]) Layer {
	if stream == nil {
		return misfit{"Stream", errNilFunction}
	}
	return streamLayer[Req, E](stream)
}

// Both makes one layer of two, such as a [Plain] and a [Stream]. Plain calls take the
// first, and streams the second.
func Both(plain, stream Layer) Layer { return bothLayer{plain, stream} }

type (
	aroundLayer struct {
		called string
		around func(ctx context.Context, next func(context.Context) error) error
	}
	plainLayer[Req, Res any] func(context.Context, Req, model.Func[Req, Res]) (Res, error)
	streamLayer[Req, E any]  func(context.Context, Req, StreamFunc[Req, E]) iter.Seq2[E, error]
	bothLayer                struct{ plain, stream Layer }

	// misfit is a layer that was badly configured.
	misfit struct {
		called string
		why    error
	}
)

func (l aroundLayer) name() string        { return l.called }
func (plainLayer[Req, Res]) name() string { return "Plain for " + signature[Req, Res]() }
func (streamLayer[Req, E]) name() string  { return "Stream for " + signature[Req, E]() }
func (bothLayer) name() string            { return "Both" }
func (l misfit) name() string             { return l.called }

var (
	errNilFunction = errors.New("its function is nil")
	errCalledTwice = errors.New("middleware: a layer made by Around may call next only once; to repeat a call, use Retry or Plain")
	errNotCalled   = errors.New("middleware: a layer made by Around returned no error, and its call has no result")
)

func around[Req, Res, E any](l aroundLayer, next handler[Req, Res, E]) handler[Req, Res, E] {
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		call := struct {
			res  Res
			err  error
			made bool
		}{err: errNotCalled}
		err := l.around(ctx, func(ctx context.Context) error {
			if call.made {
				return errCalledTwice
			}
			call.made = true
			call.res, call.err = next(ctx, req, show)
			return call.err
		})
		if err == nil {
			err = call.err // a layer that cannot see the result cannot make up for its lack
		}
		return call.res, err
	}
}

func plain[Req, Res, E any](l plainLayer[Req, Res], next handler[Req, Res, E]) handler[Req, Res, E] {
	do := model.Func[Req, Res](next.do)
	return func(ctx context.Context, req Req, _ func(E) bool) (Res, error) { return l(ctx, req, do) }
}

func stream[Req, Res, E any](l streamLayer[Req, E], s *stack[Req, Res, E], next handler[Req, Res, E]) handler[Req, Res, E] {
	rest, strict := next.stream(s.form), s.strict
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		return drain(ctx, s.form, l(ctx, req, rest), show, strict)
	}
}

func both[Req, Res, E any](plain, stream handler[Req, Res, E]) handler[Req, Res, E] {
	return func(ctx context.Context, req Req, show func(E) bool) (Res, error) {
		if show == nil {
			return plain(ctx, req, nil)
		}
		return stream(ctx, req, show)
	}
}
