package model

import (
	"context"
	"encoding/json"
	"errors"
	"io"
)

// Opener is content that is read afresh for each attempt that sends it. It must give
// the same bytes each time.
type Opener struct {
	open func(context.Context) (io.ReadCloser, error)
}

// NewOpener returns an opener that calls open. Whoever calls it closes what it returns.
func NewOpener(open func(ctx context.Context) (io.ReadCloser, error)) *Opener { return &Opener{open} }

// MarshalJSON writes the content itself, since a function cannot be stored.
func (o *Opener) MarshalJSON() ([]byte, error) {
	r, err := o.open(context.Background())
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(r)
	if err = errors.Join(err, r.Close()); err != nil {
		return nil, err
	}
	return json.Marshal(data)
}

// UnmarshalJSON makes o an opener of the content that was stored.
func (o *Opener) UnmarshalJSON(text []byte) error {
	var stored Media
	err := json.Unmarshal(text, &stored.Data)
	o.open = stored.Open
	return err
}
