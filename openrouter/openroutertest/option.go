package openroutertest

import (
	"slices"

	"github.com/agentmesh/agentmesh/model"
)

// Option changes how a server behaves.
type Option struct{ apply func(*settings) }

type settings struct {
	models        []Model
	keyLimit      model.USD
	generationLag int
	alternate     bool
	openRelay     func() (relay, error)
}

// WithModels replaces the catalog. The first model is the default one. To add
// to the built-in catalog, append to [Models].
func WithModels(models ...Model) Option {
	return Option{func(s *settings) { s.models = slices.Clone(models) }}
}

// WithKeyLimit gives the key a spending limit. As on the service, the call
// that crosses the limit is answered, and later ones get 402.
func WithKeyLimit(limit model.USD) Option {
	return Option{func(s *settings) { s.keyLimit = limit }}
}

// WithGenerationLag answers 404 to the first lookups of each generation, as
// the service does until its record is written.
func WithGenerationLag(lookups int) Option {
	return Option{func(s *settings) { s.generationLag = lookups }}
}

// WithAlternatingUpstreams sends each request to the next of its model's
// providers, unless a session id or a provider order pins one. Every reply
// then carries encrypted reasoning, which any other provider refuses.
func WithAlternatingUpstreams() Option {
	return Option{func(s *settings) { s.alternate = true }}
}

// WithRecording passes every request on to the service at baseURL, such as
// "https://openrouter.ai/api/v1", with the given key, and saves the exchanges
// to file for [WithReplay]. The first exchange replaces an older recording.
//
// The file holds the prompts and the answers, but no request header, key,
// cookie or account id. A stream reaches the client only when it is complete.
// Scripts and the options that shape the stand-in's answers do not apply.
func WithRecording(file, baseURL, key string) Option {
	return Option{func(s *settings) {
		s.openRelay = func() (relay, error) { return newRecorder(file, baseURL, key) }
	}}
}

// WithReplay answers from a file that [WithRecording] wrote, and needs no key.
//
// A request gets the first unused exchange with the same method, path and
// body, so concurrent calls may come in any order. The body's session_id,
// prompt_cache_key and trace are not compared, nor are the top-level fields
// named in ignore. Any other request gets an error that says what differs.
func WithReplay(file string, ignore ...string) Option {
	return Option{func(s *settings) {
		s.openRelay = func() (relay, error) { return newPlayer(file, ignore) }
	}}
}
