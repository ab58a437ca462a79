// Package run holds what belongs to one run of a pipeline or an agent: its id,
// what it has spent and seen, its events, and the errors that stop it.
//
// A run travels in the context, as a trace span does. Code that passes its
// context on to an agent, a pipeline or the model client takes part in the run
// with no further wiring.
//
// Most programs need only [Event] and [Bill], and perhaps [ID] for their logs.
// [Host] watches and drains runs in a program that does without fx. [Store] is
// the contract of what keeps durable runs.
package run

import (
	"context"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"

	"github.com/agentmesh/agentmesh/internal/ctxkey"
)

// ID returns the id of the run that ctx belongs to, or "" outside a run.
func ID(ctx context.Context) string {
	if scope, ok := ctx.Value(ctxkey.Scope{}).(interface{ ID() string }); ok {
		return scope.ID()
	}
	return ""
}

// NewID returns 128 random bits in hexadecimal.
func NewID() string {
	var raw [16]byte
	var text [32]byte
	// The runtime's generator is ChaCha8, seeded by the system.
	binary.LittleEndian.PutUint64(raw[:], rand.Uint64())
	binary.LittleEndian.PutUint64(raw[8:], rand.Uint64())
	hex.Encode(text[:], raw[:])
	return string(text[:])
}
