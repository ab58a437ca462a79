package mcp

import (
	"bytes"
	"sync"
	"unicode"

	"github.com/agentmesh/agentmesh/internal/plain"
)

// tail keeps the last that is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
	cut  bool
}

func (t *tail) Write(p []byte) (int, error) {
	const size = 2 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.text = append(t.text, p...); len(t.text) > size {
		t.text, t.cut = t.text[:copy(t.text, t.text[len(t.text)-size:])], true
	}
	return len(p), nil
}

// String leaves out a word that was cut in two, which may be a secret that no censor would know.
func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := t.text
	if t.cut {
		text = bytes.TrimLeftFunc(text, func(r rune) bool { return !unicode.IsSpace(r) })
	}
	return plain.Clean(string(bytes.TrimSpace(text)))
}
