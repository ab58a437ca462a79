package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// Media is content that is not text. It has exactly one source: Data, URL or Opener.
type Media struct {
	// MIME is a type such as "image/png". Only a URL can do without.
	MIME string `json:"mime,omitempty"`
	Data []byte `json:"data,omitempty"`
	// URL is passed to the service, and never fetched by this library. A request with
	// one that is past its Expires is refused.
	URL     string    `json:"url,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	// Opener keeps large content out of memory until it is sent.
	Opener *Opener `json:"opener,omitempty"`
}

// Source is where the content of a [Media] is.
type Source string

// The sources of media.
const (
	SourceData   Source = "data"
	SourceURL    Source = "url"
	SourceOpener Source = "opener"
)

// Source returns the source of m, which [Media.Validate] makes sure of.
func (m Media) Source() Source {
	switch {
	case m.Opener != nil:
		return SourceOpener
	case m.URL != "":
		return SourceURL
	}
	return SourceData
}

// Validate reports media that no service could read.
func (m Media) Validate() error {
	sources := 0
	for _, has := range [...]bool{len(m.Data) > 0, m.URL != "", m.Opener != nil} {
		if has {
			sources++
		}
	}
	switch {
	case sources != 1:
		return errors.New("media needs exactly one of Data, URL and Opener")
	case m.URL == "" && m.MIME == "":
		return errors.New("media needs its MIME type, unless it is a URL")
	case m.Expired():
		return fmt.Errorf("the media expired at %s", m.Expires.Format(time.RFC3339))
	}
	return nil
}

// Expired reports whether m has an expiry, and is past it.
func (m Media) Expired() bool { return !m.Expires.IsZero() && !time.Now().Before(m.Expires) }

// MediaOf returns the media of an [Image], [File], [Audio] or [Video].
func MediaOf(part Part) (Media, bool) {
	switch p := part.(type) {
	case Image:
		return p.Media, true
	case File:
		return p.Media, true
	case Audio:
		return p.Media, true
	case Video:
		return p.Media, true
	}
	return Media{}, false
}

// Open returns the content from its start. The caller must close it. A URL is not opened.
func (m Media) Open(ctx context.Context) (io.ReadCloser, error) {
	switch m.Source() {
	case SourceOpener:
		return m.Opener.open(ctx)
	case SourceURL:
		return nil, errors.New("the media is a URL, which this library never fetches")
	}
	return io.NopCloser(bytes.NewReader(m.Data)), nil
}
