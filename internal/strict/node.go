// Package strict reads YAML and JSON files into Go types, and takes nothing for
// granted: every unknown key and ill-fitting value is noted with its line, and
// reading goes on so that all of them can be reported together.
//
// A field's key is its json tag in camelCase. Further tags are doc (a description
// for editors), enum (the words that it takes), required:"true", and min:"0" for
// a number that may be zero or a text that may be empty. Any other that is no pointer
// must be positive or have some text, since zero would be taken for "not set".
package strict

import (
	"encoding/json"
	"fmt"
)

// The limits of what one [Reader] reads.
const (
	// MaxBytes holds for all files together.
	MaxBytes = 8 << 20
	MaxDepth = 64
	// MaxValues counts each value as often as aliases and merges repeat it.
	MaxValues = 2_000_000
	// bytesPerValue is how much text counts as one more value.
	bytesPerValue = 64
)

// Pos is a place in a file. A line of 0 stands for the whole file.
type Pos struct {
	File string
	Line int
	// unread says that the value there could not be decoded. Whatever else is found
	// wrong with it is only an echo of that.
	unread bool
}

type kind uint8

const (
	nullKind kind = iota
	boolKind
	numberKind
	stringKind
	listKind
	objectKind
)

// Node is a value in a file. An alias is the very node that it stands for.
type Node struct {
	Pos
	kind kind
	// text is a scalar as it was written, and literal its JSON unless it is a string.
	text, literal string
	keys          []*Node // of an object
	items         []*Node
}

func (n *Node) scalar() bool { return n.kind > nullKind && n.kind < listKind }

func (n *Node) describe() string {
	const longest = 40
	switch {
	case n.kind == nullKind:
		return "nothing"
	case n.kind == listKind:
		return "a list"
	case n.kind == objectKind:
		return "a mapping"
	case len(n.text) > longest:
		return fmt.Sprintf("%.*q…", longest, n.text)
	}
	return fmt.Sprintf("%q", n.text)
}

// appendJSON keeps the order of keys, which a model follows as it writes.
func (r *Reader) appendJSON(out []byte, n *Node, depth int) []byte {
	if !r.enter(n, depth) {
		return append(out, "null"...)
	}
	switch n.kind {
	case stringKind:
		r.spend(n, len(n.text)/bytesPerValue) // aliases of a long text would otherwise be free
		text, _ := json.Marshal(n.text)
		return append(out, text...)
	case listKind, objectKind:
		brackets := map[kind]string{listKind: "[]", objectKind: "{}"}[n.kind]
		out = append(out, brackets[0])
		for i, item := range n.items {
			if i > 0 {
				out = append(out, ',')
			}
			if n.kind == objectKind {
				r.spend(n, len(n.keys[i].text)/bytesPerValue)
				key, _ := json.Marshal(n.keys[i].text)
				out = append(append(out, key...), ':')
			}
			out = r.appendJSON(out, item, depth+1)
		}
		return append(out, brackets[1])
	default:
		return append(out, n.literal...)
	}
}
