package model

import (
	"context"
	"errors"
	"iter"
)

// Operation is a call that is no chat, such as an [Embedder] or an [ImageMaker]. It
// must be safe for concurrent use, and must not change the request.
type Operation[Req, Res any] interface {
	// Do returns the whole result. Beside an error, that holds what was spent.
	Do(ctx context.Context, req Req) (Res, error)
}

// Func adapts a function to [Operation].
type Func[Req, Res any] func(ctx context.Context, req Req) (Res, error)

// Do calls f.
func (f Func[Req, Res]) Do(ctx context.Context, req Req) (Res, error) { return f(ctx, req) }

// Streaming is an operation's optional ability to show its result as it is made.
type Streaming[Req, Res any] interface {
	// Stream makes the call when the sequence is ranged over. Its last piece, and no
	// other, has the result, also beside an error. Leaving the loop early cancels the call.
	Stream(ctx context.Context, req Req) iter.Seq2[Piece[Res], error]
}

// Piece is one event of a [Streaming] operation. All but the result is provisional.
type Piece[Res any] struct {
	// Text continues the text so far.
	Text string
	// Chunk continues the bytes so far, such as those of speech, and Preview is the
	// whole of an early version. The caller may keep either.
	Chunk   []byte
	Preview *Media
	// MIME is the type of the chunks. Whole says that the last of them has come, though
	// the result may take a while yet, as to learn what it cost.
	MIME  string
	Whole bool
	// Item says which of several outputs the piece is of, and Revision which preview of
	// it. Both count from 0.
	Item, Revision int
	// Result is authoritative.
	Result *Res
}

// ErrNoResult is the error of a stream that ended without its result.
var ErrNoResult = errors.New("the stream ended without a result")

// Stream streams op if it can, and otherwise yields its result as the only piece.
func Stream[Req, Res any](ctx context.Context, op Operation[Req, Res], req Req) iter.Seq2[Piece[Res], error] {
	if s, ok := op.(Streaming[Req, Res]); ok {
		return s.Stream(ctx, req)
	}
	return func(yield func(Piece[Res], error) bool) {
		res, err := op.Do(ctx, req)
		yield(Piece[Res]{Result: &res}, err)
	}
}

// Receipt says who answered, and what that cost. The result of every operation has one, and
// so has the last [Delta] of a chat's stream.
type Receipt struct {
	// Usage covers every attempt that the call took, failed ones too.
	Usage Usage `json:"usage"`
	Outcome
}

// Billed is a pointer to a result, for code that handles any kind of result.
type Billed interface {
	// Spent returns the result's own Usage.
	Spent() *Usage
}

// Spent returns &r.Usage.
func (r *Receipt) Spent() *Usage { return &r.Usage }

// Spent returns &r.Usage.
func (r *Response) Spent() *Usage { return &r.Usage }

// ProviderOptions are settings that only one provider knows, by its slug. They are
// passed on as they are.
type ProviderOptions map[string]map[string]any
