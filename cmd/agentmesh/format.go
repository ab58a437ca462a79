package main

import (
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"charm.land/lipgloss/v2"

	"github.com/agentmesh/agentmesh/internal/plain"
)

// table is rows of cells, each of which is kept to one line.
type table [][]string

func (t *table) add(cells ...string) {
	for i := range cells {
		cells[i] = plain.Line(cells[i])
	}
	*t = append(*t, cells)
}

func (t table) String() string {
	widths := map[int]int{}
	for _, row := range t {
		for i, cell := range row {
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	var text strings.Builder
	for _, row := range t {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-lipgloss.Width(cell)+2))
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return text.String()
}

func ended(text string) string { return strings.TrimSuffix(text, "\n") + "\n" }

// quoted sets off text from outside, so that none of its lines can pass for the program's own.
func quoted(text string) string {
	return "  | " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n  | ") + "\n"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// shortID is long enough to be a unique prefix among millions.
func shortID(id string) string {
	if randomID.MatchString(id) {
		return id[:12]
	}
	return id
}

var (
	randomID = regexp.MustCompile(`^[0-9a-f]{32,}$`)
	bareWord = regexp.MustCompile(`^[\w./:@=+-]+$`)
)

// shellWord returns text as it is typed into a shell.
func shellWord(text string) string {
	switch {
	case bareWord.MatchString(text):
		return text
	case runtime.GOOS == "windows":
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// listed returns a list that is [] in JSON, and not null.
func listed[T any](items []T) []T { return append([]T{}, items...) }
