package middleware

import (
	"context"
	"iter"

	"github.com/agentmesh/agentmesh/model"
)

// Chat returns chat within layers, the first being the outermost. The result is a
// [model.Streamer] or [model.Capable] exactly if chat is, and has its catalog.
func Chat(chat model.Chat, layers ...Layer) (model.Chat, error) {
	s := &stack[model.Request, model.Response, model.Delta]{client: chat, form: deltas{}, plain: true, gated: true}
	_, s.streams = chat.(model.Streamer)
	h, err := s.build(layers, func() chatHandler { return callChat(chat, s.strict) })
	if err != nil {
		return nil, err
	}
	if s.branches {
		h = recorded(h, func(ctx context.Context, req model.Request, call func(context.Context) (model.Response, error)) (model.Response, bool, error) {
			return model.Replay(ctx, &req, call)
		})
	}
	h = billed(h)

	w, stream := &wrappedChat{chat, h}, streamer[model.Request, model.Delta](h.stream(s.form))
	switch can, capable := chat.(model.Capable); {
	case s.streams && capable:
		return &struct {
			*wrappedChat
			model.Streamer
			model.Capable
		}{w, stream, can}, nil
	case s.streams:
		return &struct {
			*wrappedChat
			model.Streamer
		}{w, stream}, nil
	case capable:
		return &struct {
			*wrappedChat
			model.Capable
		}{w, can}, nil
	}
	return w, nil
}

type wrappedChat struct {
	inner model.Chat
	call  chatHandler
}

func (w *wrappedChat) Complete(ctx context.Context, req model.Request) (model.Response, error) {
	return w.call(ctx, req, nil)
}

// Unwrap lets the harness find the catalog.
func (w *wrappedChat) Unwrap() model.Chat { return w.inner }

// ReportsAttempts tells the harness not to reserve for the call as a whole.
func (*wrappedChat) ReportsAttempts() {}

type streamer[Req, E any] StreamFunc[Req, E]

func (s streamer[Req, E]) Stream(ctx context.Context, req Req) iter.Seq2[E, error] {
	return s(ctx, req)
}
