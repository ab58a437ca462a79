// Package sealed lets a public type hold something that only this module can reach. The
// type embeds a [Box] under an unexported alias, which adds nothing to its API.
package sealed

// Box holds a T.
type Box[T any] struct{ value T }

func (b *Box[T]) open() *T { return &b.value }

// Open returns what is in the box that holder embeds.
func Open[T any](holder interface{ open() *T }) *T { return holder.open() }
