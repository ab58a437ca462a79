package model

import (
	"fmt"
	"strings"
	"time"
)

// ErrorKind classifies a failed call. A kind is itself an error, so that
//
//	errors.Is(err, model.ErrRateLimited)
//
// holds for an [*Error] of that kind.
type ErrorKind string //nolint:errname // it names a kind first, and is an error for errors.Is

// Error returns the kind's name.
func (k ErrorKind) Error() string { return string(k) }

// The kinds of failure.
const (
	ErrInvalidRequest ErrorKind = "invalid request"
	ErrUnsupported    ErrorKind = "not supported"
	ErrContextLength  ErrorKind = "context length exceeded"
	ErrAuthentication ErrorKind = "authentication failed"
	ErrPayment        ErrorKind = "out of credit"
	ErrForbidden      ErrorKind = "forbidden"
	ErrNotFound       ErrorKind = "not found"
	ErrRateLimited    ErrorKind = "rate limited"
	ErrTimeout        ErrorKind = "timed out"
	ErrUnavailable    ErrorKind = "unavailable"
	ErrConnection     ErrorKind = "connection failed"
	ErrTruncated      ErrorKind = "answer cut off"
	ErrBadResponse    ErrorKind = "bad response"
)

// Error is a call that failed at the service or on the way to it.
type Error struct {
	Kind ErrorKind
	// Service names the adapter, such as "openrouter".
	Service string
	// Status is the error's own code, else the HTTP status. An error inside
	// HTTP 200 has the inner one.
	Status int
	// Code is the service's stable name for the error, if it gave one.
	Code string
	// Message is the service's explanation.
	Message string
	// Provider is the upstream that failed, and ProviderMessage its own words.
	Provider        string
	ProviderMessage string
	// GenerationID names the generation, if one began.
	GenerationID string

	// Retryable reports whether the same request may succeed later.
	Retryable bool
	// RetryAfter is how long the service asked to be left alone.
	RetryAfter time.Duration

	// Err is the underlying failure, if there is one.
	Err error
}

// Error gives the service's message and the provider's.
func (e *Error) Error() string {
	var b strings.Builder
	if e.Service != "" {
		b.WriteString(e.Service + ": ")
	}
	b.WriteString(string(e.Kind))
	if e.Status != 0 {
		fmt.Fprintf(&b, " (%d)", e.Status)
	}
	if e.Message != "" {
		b.WriteString(": " + e.Message)
	}
	switch {
	case e.ProviderMessage != "" && e.Provider != "":
		fmt.Fprintf(&b, "; %s says: %s", e.Provider, e.ProviderMessage)
	case e.ProviderMessage != "":
		b.WriteString("; the provider says: " + e.ProviderMessage)
	case e.Provider != "":
		fmt.Fprintf(&b, " (provider %s)", e.Provider)
	}
	return b.String()
}

// Is matches the error's kind.
func (e *Error) Is(target error) bool { return target == e.Kind }

// Unwrap returns the underlying failure.
func (e *Error) Unwrap() error { return e.Err }
