// Package sealed lets a public type hold something that only this module can reach. The
// type embeds a [Box] under an unexported alias, which adds nothing to its API.
package sealed

// Box holds a T.
type Box[T any] struct{ value T }

func (b *Box[T]) open() *T { return &b.value }

// Holder is a pointer to a Box, or to what embeds one.
type Holder[T any] interface{ open() *T }

// Open returns what is in the box.
func Open[T any](h Holder[T]) *T { return h.open() }
