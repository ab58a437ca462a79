// Package cursor writes and reads a place in a list that is in the order of time.
package cursor

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Of returns the cursor of an item, which is fit for a URL.
func Of(at time.Time, id string) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d %s", at.UnixNano(), id))
}

// Parse is the reverse of [Of].
func Parse(cursor string) (at time.Time, id string, ok bool) {
	text, _ := base64.RawURLEncoding.DecodeString(cursor)
	number, id, _ := strings.Cut(string(text), " ")
	nanos, err := strconv.ParseInt(number, 10, 64)
	return time.Unix(0, nanos), id, err == nil
}
