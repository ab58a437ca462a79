package openrouter

import (
	"bytes"
	"sync"
)

// buffers are for bytes that are done with before a call returns. A request's body is
// not among them, since the transport may read that after the reply has come.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func borrowBuffer() *bytes.Buffer { return buffers.Get().(*bytes.Buffer) }

func returnBuffer(b *bytes.Buffer) {
	const largestKept = 256 << 10
	if b.Cap() <= largestKept {
		b.Reset()
		buffers.Put(b)
	}
}
