package progress

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/run"
)

// Display shows the events of one stream.
type Display interface {
	Show(e *run.Event)
	// Close leaves the cursor on a new line.
	Close()
}

// Lines returns a display that writes a line for each thing of note.
func Lines(out io.Writer, board *Board) Display { return lines{out, board} }

type lines struct {
	out   io.Writer
	board *Board
}

func (l lines) Show(e *run.Event) {
	if news := l.board.apply(e, time.Now()); news != "" {
		fmt.Fprintln(l.out, plain.Line(news))
	}
}

func (lines) Close() {}

// Terminal is where a live display draws.
type Terminal struct {
	Out io.Writer
	// Size is asked for each frame.
	Size  func() (width, height int)
	Color bool
}

// Live returns a display that draws the board in place, ten times a second.
func Live(t Terminal, board *Board) Display {
	l := &live{Terminal: t, board: board, began: time.Now(), closing: make(chan struct{})}
	l.drawing.Go(func() {
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				l.draw(false)
			case <-l.closing:
				l.draw(true)
				return
			}
		}
	})
	return l
}

type live struct {
	Terminal
	began   time.Time
	closing chan struct{}
	drawing sync.WaitGroup

	mu    sync.Mutex
	board *Board
}

func (l *live) Show(e *run.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.board.apply(e, time.Now())
}

func (l *live) Close() {
	close(l.closing)
	l.drawing.Wait()
}

// A frame is one write that ends with every mode as it was, so that no way of ending or
// stopping the process can leave the cursor hidden.
const (
	beginFrame = ansi.SetModeSynchronizedOutput + ansi.HideCursor + ansi.ResetModeAutoWrap + "\r"
	endFrame   = ansi.SetModeAutoWrap + ansi.ShowCursor + ansi.ResetModeSynchronizedOutput
)

// draw writes over the last frame. Between frames the cursor rests at their top, which is
// the one place that stays known when a resize wraps the lines anew.
func (l *live) draw(last bool) {
	v := view{color: l.Color, last: last, began: l.began}
	v.width, v.height = l.Size()
	l.mu.Lock()
	v.now = time.Now()
	frame := l.board.frame(v)
	l.mu.Unlock()

	back := ansi.CursorUp(len(frame))
	if last {
		back = ""
	}
	const endLine = ansi.EraseLineRight + "\r\n"
	_, _ = io.WriteString(l.Out, beginFrame+strings.Join(frame, endLine)+endLine+ansi.EraseScreenBelow+back+endFrame)
}
