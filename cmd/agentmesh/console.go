package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"

	"github.com/agentmesh/agentmesh/cmd/agentmesh/internal/progress"
	"github.com/agentmesh/agentmesh/internal/plain"
)

// console is the program's three streams. Whatever is written to err, or to an out that is
// a terminal, loses its control codes; only the live display goes around that.
type console struct {
	in       *bufio.Reader
	keyboard *os.File // nil unless in is a terminal
	out, err io.Writer
	// screen is nil unless stderr is a terminal that can move its cursor.
	screen                       *progress.Terminal
	outIsTerminal, errIsTerminal bool
}

func newConsole(in io.Reader, out, err io.Writer) *console {
	c := &console{
		in: bufio.NewReader(in), out: out, err: cleaner{err},
		outIsTerminal: isTerminal(out), errIsTerminal: isTerminal(err),
	}
	if isTerminal(in) {
		c.keyboard, _ = in.(*os.File)
	}
	if c.outIsTerminal {
		c.out = cleaner{out}
	}
	if file, _ := err.(*os.File); c.errIsTerminal && os.Getenv("TERM") != "dumb" {
		lipgloss.EnableLegacyWindowsANSI(file)
		c.screen = &progress.Terminal{Out: file, Color: os.Getenv("NO_COLOR") == "", Size: func() (int, int) {
			if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
				return width, height
			}
			return 80, 24
		}}
	}
	return c
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

type cleaner struct{ to io.Writer }

func (c cleaner) Write(p []byte) (int, error) {
	_, err := io.WriteString(c.to, plain.Clean(string(p)))
	return len(p), err
}

// print writes a result as it is, and on a terminal ends its last line.
func (c *console) print(text string) error {
	if c.outIsTerminal && text != "" {
		text = ended(text)
	}
	_, err := io.WriteString(c.out, text)
	return err
}

// show is print for what only people read, who may pipe it into a pager.
func (c *console) show(text string) error { return c.print(plain.Clean(text)) }

func (c *console) printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	return c.print(plain.Escape(text.String()))
}

// notef writes a line to stderr.
func (c *console) notef(format string, args ...any) { fmt.Fprintf(c.err, format+"\n", args...) }

// ask returns the line that is typed, or an error at the end of the input or of ctx.
func (c *console) ask(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(c.err, prompt)
	line, err := await(ctx, func() (string, error) { return c.in.ReadString('\n') })
	if err != nil {
		fmt.Fprintln(c.err)
	}
	return strings.TrimSpace(line), err
}

// await returns early if ctx ends, and leaves behind a read that cannot be cancelled.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return text, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}
