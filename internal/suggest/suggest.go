// Package suggest finds the name that a typo was meant to be.
package suggest

import (
	"fmt"
	"iter"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint returns `; did you mean "name"?` for the known name nearest to typed,
// or "" if none is near. Of names equally near, the first wins.
func Hint(typed string, known iter.Seq[string]) string {
	typed = strings.ToLower(typed)
	best, bound := "", min(len(typed)/3+2, 5)
	for name := range known {
		if gap := len(name) - len(typed); gap >= bound || -gap >= bound {
			continue
		}
		if d := levenshtein.ComputeDistance(typed, strings.ToLower(name)); d < bound && d < len(name) {
			best, bound = name, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
