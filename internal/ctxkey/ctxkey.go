// Package ctxkey holds the context keys that several packages share. They are
// internal so that code inside a run cannot swap the run's gate for its own.
package ctxkey

// Gate finds the model.Gate that admits and counts model calls.
type Gate struct{}
