package mcp

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

const (
	maxNameBytes   = 64
	maxServerBytes = 32
	// separator stands between a server's name and a tool's. No server's name has it or ends
	// with a part of it, so two servers never share a tool's name.
	separator = "__"
)

var (
	serverName = regexp.MustCompile(`^[a-zA-Z0-9-]+(_[a-zA-Z0-9-]+)*$`)
	notInName  = regexp.MustCompile(`[^a-zA-Z0-9_-]+`)
	marked     = regexp.MustCompile(`-[0-9a-f]{10}$`)
)

// fit returns a name that models take, of at most room bytes. It depends on nothing but the
// name, since journals and policies outlive a server's list. A name that only looks marked
// is marked too, or it could take the place of another.
func fit(name string, room int) string {
	if name != "" && len(name) <= room && !notInName.MatchString(name) && !marked.MatchString(name) {
		return name
	}
	return mark(name, room)
}

// mark returns what can stay of a name, and a digest of the whole.
func mark(name string, room int) string {
	sum := sha256.Sum256([]byte(name))
	stem, digest := notInName.ReplaceAllString(name, "_"), fmt.Sprintf("-%x", sum[:5])
	return stem[:min(len(stem), room-len(digest))] + digest
}
