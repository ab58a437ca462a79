package shell

import (
	"fmt"
	"strings"
)

// output keeps the start and the end of what is written to it, since the first
// error and the summary are what a reader wants.
type output struct {
	limit      int
	head, tail []byte
	total      int64
}

func (o *output) Write(p []byte) (int, error) {
	o.total += int64(len(p))
	n := min(len(p), o.limit/2-len(o.head))
	o.head, o.tail = append(o.head, p[:n]...), append(o.tail, p[n:]...)
	if len(o.tail)/2 > o.limit { // seldom enough to copy each byte once at most
		o.tail = append(o.tail[:0], o.end()...)
	}
	return len(p), nil
}

func (o *output) end() []byte { return o.tail[max(len(o.tail)-(o.limit-len(o.head)), 0):] }

func (o *output) String() string {
	var gap string
	if lost := o.total - int64(len(o.head)+len(o.end())); lost > 0 {
		gap = fmt.Sprintf("\n[%d bytes left out]\n", lost)
	}
	// One byte for another keeps within the limit.
	return strings.ToValidUTF8(string(o.head)+gap+string(o.end()), "?")
}
