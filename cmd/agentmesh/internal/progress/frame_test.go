package progress

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

var epoch = time.Unix(1, 0)

func (b *Board) tell(kind run.EventKind, path string, e run.Event) string {
	e.Kind, e.Path = kind, b.name+"/"+path
	return b.apply(&e, epoch)
}

func TestAFrameFitsAnyTerminal(t *testing.T) {
	nodes := make([]string, 1000)
	for i := range nodes {
		nodes[i] = fmt.Sprint(i, strings.Repeat("審査👩‍⚖️", i%9), "\n\x1b[2J")
	}
	b := NewBoard(strings.Repeat("長い名前", 40), nodes, model.Usage{})
	b.tell(run.NodeStarted, nodes[998], run.Event{})
	b.tell(run.NodeFinished, nodes[8], run.Event{Err: errors.New(strings.Repeat("誤\n", 999))})
	for _, width := range []int{2, 3, 20, 49, 80, 300} {
		for _, height := range []int{1, 2, 3, 5, 24, 200} {
			frame := b.frame(view{width, height, true, false, epoch, epoch})
			require.LessOrEqual(t, len(frame), max(1, height-1))
			for _, line := range frame {
				require.Less(t, ansi.StringWidth(line), width)
				require.NotContains(t, line, "\n")
				require.NotContains(t, line, "\x1b[2J")
			}
		}
	}
	frame := b.frame(view{80, 5, false, false, epoch, epoch})
	require.Contains(t, frame[1], "✗ 8")
	require.Contains(t, frame[2], "⠋ 998")
	require.Equal(t, "  and 998 waiting", frame[3])
}

func TestABigMapTakesTenLines(t *testing.T) {
	b, lines := NewBoard("w", []string{"each"}, model.Usage{}), 0
	b.tell(run.NodeStarted, "each", run.Event{})
	for i := range 5000 {
		item := fmt.Sprint("each/", i)
		b.tell(run.ItemStarted, item, run.Event{Count: 5000})
		b.tell(run.ModelCalled, item+"/Writer", run.Event{Usage: model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.001")}})
		if b.tell(run.ItemFinished, item, run.Event{}) != "" {
			lines++
		}
	}
	require.Equal(t, 10, lines)
	require.Equal(t, []string{"w  0/1  $5.00000  0.0s", "⠋ each   0.0s  $5.00000  5000/5000 items"}, b.frame(view{80, 24, false, false, epoch, epoch}))
}
