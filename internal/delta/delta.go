// Package delta writes one text as the changes to another, so that a state that
// grows by a little takes a little to store.
package delta

import (
	"bytes"
	"errors"
	"unicode/utf8"
)

// block is the shortest stretch worth copying.
const block = 32

// Op adds Text to the output, and then Len bytes of the base from From on.
type Op struct {
	Text string `json:"t,omitempty"`
	From int    `json:"f,omitempty"`
	Len  int    `json:"n,omitempty"`
}

// Diff returns the ops that make target from base, in time proportional to both.
// If target is valid UTF-8, so is every Text.
func Diff(base, target []byte) []Op {
	var ops []Op
	var index map[[block]byte]int // of base; made only if the cheap guesses fail
	written, next := 0, 0         // of target, and where in base the last copy ended
	for at := 0; at+block <= len(target); at++ {
		window := [block]byte(target[at:])
		from, found := nearby(base, next, window[:], at-written)
		if !found && at-written > block {
			if index == nil {
				index = indexOf(base[next:], next)
			}
			from, found = index[window]
		}
		if !found {
			continue
		}
		start, end := at, at+common(base[from:], target[at:])
		for start > written && from > 0 && base[from-1] == target[start-1] {
			start, from = start-1, from-1
		}
		for start < end && !utf8.RuneStart(target[start]) {
			start, from = start+1, from+1
		}
		for end > start && end < len(target) && !utf8.RuneStart(target[end]) {
			end--
		}
		if end > at {
			ops = append(ops, Op{string(target[written:start]), from, end - start})
			written, next, at = end, from+end-start, end-1
		}
	}
	if written < len(target) {
		ops = append(ops, Op{Text: string(target[written:])})
	}
	return ops
}

// nearby looks where the base goes on if the skipped bytes were inserted, or
// replaced as many.
func nearby(base []byte, next int, window []byte, skipped int) (int, bool) {
	for _, from := range [...]int{next, next + skipped} {
		if from < len(base) && bytes.HasPrefix(base[from:], window) {
			return from, true
		}
	}
	return 0, false
}

func indexOf(text []byte, offset int) map[[block]byte]int {
	index := make(map[[block]byte]int, len(text)/block)
	// Backwards, so that of equal blocks the first is kept, and copies are long.
	for at := len(text)/block*block - block; at >= 0; at -= block {
		index[[block]byte(text[at:])] = offset + at
	}
	return index
}

func common(a, b []byte) (n int) {
	const stride = 256
	for n+stride <= min(len(a), len(b)) && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// Apply returns the target that ops were made for.
func Apply(base []byte, ops []Op) ([]byte, error) {
	size := 0
	for _, op := range ops {
		if op.From < 0 || op.Len < 0 || op.Len > len(base)-op.From {
			return nil, errors.New("a change does not fit the text that it is to be applied to")
		}
		size += len(op.Text) + op.Len
	}
	out := make([]byte, 0, size)
	for _, op := range ops {
		out = append(append(out, op.Text...), base[op.From:op.From+op.Len]...)
	}
	return out, nil
}
