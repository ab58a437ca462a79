// Package sealed lets a public type hold something that only this module can reach. The
// type embeds a [Box] under an unexported alias, which adds nothing to its API. (An alias
// that is generic would show in go doc.)
package sealed

// Box holds a T.
type Box[T any] struct{ value T }

func (b *Box[T]) open() *T { return &b.value }
func (b Box[T]) read() T   { return b.value }

// Holder is a pointer to a Box, or to what embeds one.
type Holder[T any] interface{ open() *T }

// Open returns what is in the box.
func Open[T any](h Holder[T]) *T { return h.open() }

// Read returns a copy of what is in the box. Unlike [Open], it leaves holder on the stack.
func Read[T any, H interface{ read() T }](holder H) T { return holder.read() }
