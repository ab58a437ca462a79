package journal

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"hash"
)

// Digest stands for a request.
type Digest [16]byte

func (d Digest) String() string { return base64.RawURLEncoding.EncodeToString(d[:]) }

// Hasher makes a digest of values, one after another.
type Hasher struct {
	hash hash.Hash
	err  error // of the first value that had no JSON
}

// Add takes in a value by its JSON. One that has none adds nothing.
func (h *Hasher) Add(value any) {
	if h.hash == nil {
		h.hash = sha256.New()
	}
	text, err := Marshal(value)
	h.err = cmp.Or(h.err, err)
	// The character that stands for a stray byte counts the same escaped, as stored JSON may have it.
	h.hash.Write(append(bytes.ReplaceAll(text, []byte(`\ufffd`), []byte("\ufffd")), '\n'))
}

// Sum returns the digest of what has been added so far.
func (h *Hasher) Sum() Digest {
	if h.hash == nil {
		return Digest{}
	}
	return Digest(h.hash.Sum(nil))
}

// DigestOf returns the digest of some values.
func DigestOf(values ...any) Digest {
	var h Hasher
	h.Add(values)
	return h.Sum()
}
