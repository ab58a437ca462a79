package live

import (
	"context"
	"fmt"
	"strings"

	"unicode"

	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

// line is an event of the script, with the sound that follows it if it is a sentence.
type line struct {
	Event
	sound *queue[model.Audio]
}

// speak hands the script to the caller, each sentence with its sound. The speech of the
// next sentence is made meanwhile, so that there is no gap, and of no more, since an
// interruption wastes it.
func (t *turn) speak(ctx context.Context, script *queue[Event]) error {
	group, ctx := errgroup.WithContext(ctx)
	lines := make(chan line)
	group.Go(func() error {
		defer close(lines)
		for e := range script.all(ctx) {
			l := line{Event: e}
			if text, ok := e.Part.(model.Text); ok && t.Speaker != nil && strings.ContainsFunc(text.Text, isSpoken) {
				l.sound = newQueue[model.Audio]()
				group.Go(func() error { return t.voice(ctx, text.Text, l.sound) })
			}
			select {
			case lines <- l:
			case <-ctx.Done():
			}
		}
		return nil
	})
	group.Go(func() error {
		for l := range lines {
			if t.send(ctx, l.Event); l.sound != nil {
				for chunk := range l.sound.all(ctx) {
					t.send(ctx, Event{Kind: Segment, Part: chunk})
				}
			}
		}
		return ctx.Err()
	})
	return group.Wait()
}

func isSpoken(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

// voice puts the speech of a sentence into sound, and closes that as soon as it is whole.
// After a failure it stays open, so that no later sentence is heard without this one.
func (t *turn) voice(ctx context.Context, sentence string, sound *queue[model.Audio]) (err error) {
	defer run.Recover(&err)
	req, streamed := t.Speech, false
	req.Text = strings.TrimSpace(sentence)
	for piece, err := range model.Stream(ctx, t.Speaker, req) {
		if err != nil {
			return fmt.Errorf("speaking: %w", err)
		}
		if len(piece.Chunk) > 0 {
			streamed = true
			sound.add(model.Audio{MIME: piece.MIME, Data: piece.Chunk})
		}
		if piece.Result != nil && !streamed {
			sound.add(model.Audio{Media: piece.Result.Audio})
		}
		if piece.Whole || piece.Result != nil {
			sound.close()
		}
		if piece.Result != nil {
			return nil
		}
	}
	return fmt.Errorf("speaking: %w", model.ErrNoResult)
}
