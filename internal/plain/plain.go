// Package plain reads text that comes from outside a program, and makes it safe to show.
package plain

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"golang.org/x/text/encoding"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var errNotText = errors.New("it is not text; save it as UTF-8")

// Read returns r as UTF-8. It must be UTF-8, or UTF-16 with a byte order mark.
func Read(r io.Reader, maxMB int) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(maxMB)<<20+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxMB<<20 {
		return "", fmt.Errorf("it is larger than %d MB", maxMB)
	}
	data, _, err = transform.Bytes(transform.Chain(utf.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	// Some binary files are valid UTF-8 by chance.
	if err != nil || bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF-")) {
		return "", errNotText
	}
	return string(data), nil
}

// obeyed reports whether a terminal could take r for a command.
func obeyed(r rune) bool {
	return r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r))
}

// Clean removes the control codes that a terminal would obey, but for newlines and tabs.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if obeyed(r) {
			return -1
		}
		return r
	}, text)
}

// Line is [Clean] for text that must stay on one line.
func Line(text string) string { return strings.Join(strings.Fields(Clean(text)), " ") }

// Escape writes as \uXXXX what [Clean] would remove. Encoded JSON keeps its meaning.
func Escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		if obeyed(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
