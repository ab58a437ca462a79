package live

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"unicode"

	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/model"
)

// line is an event of the script, with the sound that follows it if it is a sentence.
type line struct {
	Event
	sound *sound
}

// sound is the speech of a sentence. Its err may be read once the queue is closed.
type sound struct {
	*queue[model.Audio]
	err error
}

// speak hands the script to the caller, each sentence with its sound. The speech of the
// next sentence is made meanwhile, so that there is no gap, and of no more, since an
// interruption wastes it. If speech fails, all that comes before is still heard.
func (t *turn) speak(ctx context.Context, script *queue[Event], failed func()) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lines := make(chan line)
	reading.Go(func() {
		defer close(lines)
		for e := range script.all(ctx) {
			l, goesOn := line{Event: e}, true
			if text, ok := e.Part.(model.Text); ok && t.Speaker != nil && strings.ContainsFunc(text.Text, isSpoken) {
				l.sound, goesOn = t.voice(ctx, text.Text, failed)
			}
			select {
			case lines <- l:
			case <-ctx.Done():
			}
			if !goesOn {
				return
			}
		}
	})
	for l := range lines {
		if err := t.deliver(ctx, l); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// deliver sends a sentence only with its sound, so that none counts as heard without.
func (t *turn) deliver(ctx context.Context, l line) error {
	begin := sync.OnceFunc(func() { t.send(ctx, l.Event) })
	if l.sound != nil {
		for chunk := range l.sound.all(ctx) {
			begin()
			t.send(ctx, Event{Kind: Segment, Part: chunk})
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if l.sound.err != nil {
			return fmt.Errorf("speaking: %w", l.sound.err)
		}
	}
	begin()
	return nil
}

func isSpoken(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// voice starts the speech of a sentence, and reports whether sound has begun to come. Waiting
// for that keeps a later sentence from taking this one's room in a budget.
//
// The service then bills all of it, so the call outlives ctx: cutting it would only lose its bill.
func (t *turn) voice(ctx context.Context, sentence string, failed func()) (_ *sound, ok bool) {
	s, req := &sound{queue: newQueue[model.Audio]()}, t.Speech
	req.Text = strings.TrimSpace(sentence)
	begun := make(chan bool, 1)
	t.voices.Go(func() {
		defer close(begun)
		scope := t.scope.Enter(engine.Group, "")
		defer scope.End(nil)
		call, cancel := context.WithCancel(scope)
		defer cancel()
		detach := context.AfterFunc(ctx, cancel)
		defer detach()
		var correction model.Usage
		err := s.fill(call, t.Speaker, req, func() {
			detach()
			t.book(model.Usage{ModelCalls: 1, UnpricedCalls: 1})
			correction = model.Usage{ModelCalls: -1, UnpricedCalls: -1}
			begun <- true
		})
		t.book(scope.Bill().Total().Add(correction))
		if err != nil {
			s.err = err
			s.close()
			failed()
		}
	})
	return s, <-begun
}

// fill reads speech to its end, and closes s as soon as the sound is whole. It fails only
// if that never is. It calls begin at the first piece.
func (s *sound) fill(ctx context.Context, speaker model.Speaker, req model.SpeechRequest, begin func()) (err error) {
	begin, streamed, whole := sync.OnceFunc(begin), false, false
	defer func() {
		if whole {
			err = nil
		}
	}()
	defer engine.Recover(&err)
	for piece, err := range model.Stream(ctx, speaker, req) {
		if err != nil {
			return err
		}
		if begin(); len(piece.Chunk) > 0 {
			streamed = true
			s.add(model.Audio{MIME: piece.MIME, Data: piece.Chunk})
		}
		if piece.Result != nil && !streamed {
			s.add(model.Audio{Media: piece.Result.Audio})
		}
		if piece.Whole && streamed || piece.Result != nil {
			whole = true
			s.close()
		}
	}
	return model.ErrNoResult
}
