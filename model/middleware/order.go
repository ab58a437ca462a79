package middleware

import (
	"errors"
	"fmt"
	"slices"

	"github.com/agentmesh/agentmesh/model"
)

// Ordered checks each stream that is made within it: the client's, a backup's, and that of
// a [Stream] layer. One that is out of order ends in [model.ErrBadResponse], and the
// element at fault is not passed on. Plain calls pass unchanged.
//
// For an operation, items begin in order from 0, each item's previews count from 0, no
// chunk follows Whole, and there is exactly one result, last. For a chat, nothing is said
// after a tool call, no two of those share an id, and there is exactly one End, last.
func Ordered() Layer { return orderLayer{} }

// orderLayer has no handler. Between layers a stream cannot be out of order, so it is
// checked where it comes in.
type orderLayer struct{}

func (orderLayer) name() string { return "Ordered" }

func isOrdered(l Layer) bool {
	if both, ok := l.(bothLayer); ok {
		return isOrdered(both.plain) || isOrdered(both.stream)
	}
	_, ok := l.(orderLayer)
	return ok
}

func (s *stack[Req, Res, E]) canOrder() error {
	if !s.plain {
		return errors.New("it knows only the streams of chats and operations")
	}
	return need(s.streams, errCannotStream)
}

func badResponse(format string, args ...any) error {
	return &model.Error{Kind: model.ErrBadResponse, Service: "middleware", Message: fmt.Sprintf(format, args...)}
}

type chatOrder struct {
	ended, called bool
	ids           map[string]bool
}

func (o *chatOrder) next(d model.Delta) error {
	switch {
	case o.ended:
		return badResponse("the stream goes on after its End")
	case o.called && (d.Text != "" || d.Reasoning != "" || d.Audio != nil):
		return badResponse("the stream says more after a tool call")
	case slices.Contains(d.Parts, nil):
		return badResponse("the stream has a nil part")
	}
	for _, part := range d.Parts {
		if call, ok := part.(model.ToolCall); ok {
			if call.ID != "" && o.ids[call.ID] {
				return badResponse("the stream has two tool calls with one id")
			}
			if o.ids == nil {
				o.ids = map[string]bool{}
			}
			o.called, o.ids[call.ID] = true, true
		}
	}
	o.ended = d.End != nil
	return nil
}

func (o *chatOrder) end() error {
	if !o.ended {
		return badResponse("the stream stops without an End")
	}
	return nil
}

type pieceOrder[Res any] struct {
	ended bool
	items []itemOrder // those that have begun
}

type itemOrder struct {
	previews int
	whole    bool
}

func (o *pieceOrder[Res]) next(p model.Piece[Res], failed error) error {
	if o.ended {
		return badResponse("the stream goes on after its result")
	}
	switch o.ended = p.Result != nil; {
	case !provisional(p) && (o.ended || failed != nil):
		return nil
	case !provisional(p):
		return badResponse("the stream has an empty piece")
	case p.Item < 0 || p.Item > len(o.items):
		return badResponse("the stream has item %d, where the next to begin is %d", p.Item, len(o.items))
	case p.Item == len(o.items):
		o.items = append(o.items, itemOrder{})
	}
	item := &o.items[p.Item]
	if item.whole && len(p.Chunk) > 0 {
		return badResponse("the stream has a chunk of item %d, which was whole", p.Item)
	}
	item.whole = item.whole || p.Whole
	if p.Preview != nil {
		if due := item.previews; p.Revision != due {
			return badResponse("the stream has revision %d of item %d, where %d is due", p.Revision, p.Item, due)
		}
		if err := p.Preview.Validate(); err != nil {
			return badResponse("revision %d of item %d is incomplete: %v", p.Revision, p.Item, err)
		}
		item.previews++
	}
	return nil
}
