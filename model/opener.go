package model

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"os"
	"sync/atomic"
	"time"
)

const (
	defaultOpenerLimit = 128 << 20
	// storeTimeout stands in for the context that encoding/json does not have.
	storeTimeout = 5 * time.Minute
)

// Opener is content that is read afresh for each attempt that sends it. It is safe for
// concurrent use if its function is.
//
// Reading fails if the content is empty, is larger than the limit, or differs from what
// the opener gave before: a history or a journal would otherwise change unnoticed.
type Opener struct {
	source func(context.Context) (io.ReadCloser, error)
	limit  int64
	// sum is the hash of the first reading that reached the end, or 0.
	sum atomic.Uint64
}

// NewOpener returns an opener that calls open, and reads up to 128 MiB. Whoever calls
// open closes what it returns. A read that can block must end with the context.
func NewOpener(open func(ctx context.Context) (io.ReadCloser, error)) *Opener {
	return &Opener{source: open, limit: defaultOpenerLimit}
}

// FileOpener returns an opener of the file at path, which it does not touch until then.
func FileOpener(path string) *Opener {
	return NewOpener(func(context.Context) (io.ReadCloser, error) {
		// Opening a named pipe would block, and reading it could not be repeated.
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", path)
		}
		return os.Open(path)
	})
}

// WithMaxBytes returns an opener of the same content that reads up to so many bytes.
func (o *Opener) WithMaxBytes(bytes int64) *Opener { return &Opener{source: o.source, limit: bytes} }

func (o *Opener) open(ctx context.Context) (io.ReadCloser, error) {
	if o.source == nil {
		return nil, errors.New("the opener has no function; make it with NewOpener or FileOpener")
	}
	content, err := o.source(ctx)
	if err != nil {
		return nil, err
	}
	if content == nil {
		return nil, errors.New("the opener returned neither a reader nor an error")
	}
	r := &reading{ReadCloser: content, ctx: ctx, opener: o}
	r.hash.SetSeed(openerSeed)
	return r, nil
}

var openerSeed = maphash.MakeSeed()

// reading holds one pass over the content to the rules of its opener.
type reading struct {
	io.ReadCloser
	ctx    context.Context
	opener *Opener
	hash   maphash.Hash
	size   int64
	stalls int
}

func (r *reading) Read(p []byte) (int, error) {
	const mostStalls = 100 // as in package bufio
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := r.ReadCloser.Read(p)
	_, _ = r.hash.Write(p[:n])
	if r.stalls++; n > 0 {
		r.stalls = 0
	}
	switch r.size += int64(n); {
	case r.size > r.opener.limit:
		return 0, fmt.Errorf("the content is larger than %d bytes (Opener.WithMaxBytes)", r.opener.limit)
	case err == io.EOF:
		return n, r.end()
	case err == nil && r.stalls > mostStalls:
		return 0, io.ErrNoProgress
	}
	return n, err
}

func (r *reading) end() error {
	switch sum := r.hash.Sum64() | 1; {
	case r.size == 0:
		return errors.New("the content is empty; an opener must start anew each time")
	case !r.opener.sum.CompareAndSwap(0, sum) && r.opener.sum.Load() != sum:
		return errors.New("the content has changed since it was first read; new content needs a new opener")
	}
	return io.EOF
}

// MarshalJSON writes the content itself. A function cannot be stored, and a path would
// let whoever writes JSON for a program read its files.
func (o *Opener) MarshalJSON() (text []byte, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	content, err := o.open(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, content.Close()) }()
	data, err := io.ReadAll(content)
	if err != nil {
		return nil, err
	}
	text = append(make([]byte, 0, base64.StdEncoding.EncodedLen(len(data))+len(`""`)), '"')
	return append(base64.StdEncoding.AppendEncode(text, data), '"'), nil
}

// UnmarshalJSON makes o an opener of the content that was stored.
func (o *Opener) UnmarshalJSON(text []byte) error {
	var stored Media
	if err := json.Unmarshal(text, &stored.Data); err != nil {
		return err
	}
	*o = Opener{source: stored.Open, limit: int64(len(stored.Data))}
	return nil
}
