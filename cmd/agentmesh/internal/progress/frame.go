package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/model"
)

const (
	maxLines = 24
	tick     = 100 * time.Millisecond
)

var (
	spinner = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	marks   = [...]string{running: "›", failed: "✗", paused: "?", stopped: "■", done: "✓", skipped: "-", waiting: "·"}

	bold, faint = lipgloss.NewStyle().Bold(true), lipgloss.NewStyle().Faint(true)
	styles      = [...]lipgloss.Style{
		running: tint(lipgloss.Cyan), failed: tint(lipgloss.Red), paused: tint(lipgloss.Yellow), stopped: tint(lipgloss.Yellow),
		done: tint(lipgloss.Green), skipped: faint, waiting: faint,
	}
)

func tint(c ansi.BasicColor) lipgloss.Style { return lipgloss.NewStyle().Foreground(c) }

// view is the room that a frame has, and the moment that it shows.
type view struct {
	width, height int
	color, last   bool
	began, now    time.Time
}

func (v view) paint(style lipgloss.Style, text string) string {
	if !v.color || text == "" {
		return text
	}
	return style.Render(text)
}

// frame draws the board. It leaves the last column and the last line free, where a
// terminal would wrap or scroll.
func (b *Board) frame(v view) []string {
	v.width = max(1, v.width-1)
	room := min(v.height-1, maxLines) - 1
	shown, hidden := b.choose(room)
	nameWidth := 0
	for _, r := range shown {
		nameWidth = max(nameWidth, ansi.StringWidth(plain.Line(r.name)))
	}
	lines := []string{b.heading(v)}
	for _, r := range shown {
		lines = append(lines, r.line(v, min(nameWidth, max(8, v.width/3))))
	}
	if len(hidden) > 0 && room > 0 {
		lines = append(lines, v.paint(faint, summarize(hidden)))
	}
	for i := range lines {
		lines[i] = ansi.Truncate(lines[i], v.width, "…")
	}
	return lines
}

func (b *Board) heading(v view) string {
	ended := 0
	for _, r := range b.rows {
		if r.state == done || r.state == skipped || r.state == failed {
			ended++
		}
	}
	facts := fmt.Sprintf("  %d/%d  %s", ended, len(b.rows), cost(b.usage))
	if v.width >= 30 {
		facts += "  " + elapsed(v.now.Sub(v.began))
	}
	if !v.last && b.Stopping != nil && b.Stopping() {
		facts += "  stopping"
	}
	return v.paint(bold, ansi.Truncate(plain.Line(b.name), max(4, v.width-len(facts)), "…")) + facts
}

// choose returns the rows that matter most, in the file's order, and the rest.
func (b *Board) choose(room int) (shown, hidden []*row) {
	if len(b.rows) <= room {
		return b.rows, nil
	}
	ranked := slices.Clone(b.rows)
	slices.SortStableFunc(ranked, func(x, y *row) int { return cmp.Or(cmp.Compare(x.state, y.state), y.ended.Compare(x.ended)) })
	shown, hidden = ranked[:max(0, room-1)], ranked[max(0, room-1):]
	return slices.DeleteFunc(slices.Clone(b.rows), func(r *row) bool { return !slices.Contains(shown, r) }), hidden
}

func summarize(hidden []*row) string {
	var counts [waiting + 1]int
	for _, r := range hidden {
		counts[r.state]++
	}
	var parts []string
	for s, n := range counts {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", state(s)))
		}
	}
	return "  and " + strings.Join(parts, ", ")
}

func (r *row) line(v view, nameWidth int) string {
	mark, until := marks[r.state], r.ended
	if r.state == running {
		mark, until = string(spinner[int(v.now.Sub(v.began)/tick)%len(spinner)]), v.now
	}
	var took, spent string
	if !r.began.IsZero() {
		took = elapsed(until.Sub(r.began))
	}
	if r.usage.ModelCalls > r.usage.UnpricedCalls {
		spent = cost(r.usage)
	}
	name, detail := ansi.Truncate(plain.Line(r.name), nameWidth, "…"), plain.Line(fmt.Sprintf("%.500s", r.detail))
	if r.count > 0 {
		detail = strings.TrimSpace(fmt.Sprintf("%d/%d items  %s", r.items, r.count, detail))
	}
	facts := fmt.Sprintf(" %6s  %-8s  ", took, spent)
	if v.width < 50 && detail != "" {
		facts = "  "
	} else if v.width < 30 {
		facts = "  " + spent
	}
	padding := strings.Repeat(" ", max(0, nameWidth-ansi.StringWidth(name)))
	return strings.TrimRight(v.paint(styles[r.state], mark)+" "+name+padding+facts+v.paint(faint, detail), " ")
}

// cost is rounded; the line that ends a run has the exact amount.
func cost(u model.Usage) string {
	text := fmt.Sprintf("$%.5f", u.Cost.Float64())
	if u.UnpricedCalls > 0 {
		text += "+"
	}
	return text
}

func elapsed(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%.1fs", d.Seconds())
	}
	return d.Round(time.Second).String()
}
