package mesh

import (
	"slices"
	"sync"
)

// census finds out which inputs of a join have which writes. In a graph of many
// layers the inputs have most writes in common, and passing over those must
// cost next to nothing: hence no map, and memory that is used again.
type census struct {
	writes []*write // those of each input in turn, latest first
	starts []int    // of each input in writes
	counts []count  // by serial
	latest []*write // what news last returned
}

type count struct {
	inputs int32 // that have the write
	last   int32 // one more than the latest of those that news was asked about
}

var censuses = sync.Pool{New: func() any { return new(census) }}

// count takes in the next input: the writes of its trail after the mark past.
func (c *census) count(trail, past *mark) {
	c.starts = append(c.starts, len(c.writes))
	for m := trail; m != past; m = m.parent {
		if w := m.write; w != nil {
			if short := w.serial + 1 - len(c.counts); short > 0 {
				c.counts = append(c.counts, make([]count, short)...)
			}
			c.counts[w.serial].inputs++
			c.writes = append(c.writes, w)
		}
	}
}

// news returns, oldest first, the writes of an input that no earlier input has.
// It leaves out those that all have, which can conflict with nothing. Ask about
// each input in turn.
func (c *census) news(input int) []*write {
	clear(c.latest)
	c.latest = c.latest[:0]
	writes := c.writes[c.starts[input]:]
	if input+1 < len(c.starts) {
		writes = c.writes[c.starts[input]:c.starts[input+1]]
	}
	for _, w := range slices.Backward(writes) {
		n := &c.counts[w.serial]
		if n.last == 0 && int(n.inputs) < len(c.starts) {
			c.latest = append(c.latest, w)
		}
		n.last = int32(input + 1)
	}
	return c.latest
}

// has reports whether the input that news was last asked about has w.
func (c *census) has(input int, w *write) bool { return int(c.counts[w.serial].last) == input+1 }

func (c *census) release() {
	for _, w := range c.writes {
		c.counts[w.serial] = count{}
	}
	clear(c.writes)
	clear(c.latest)
	c.writes, c.starts = c.writes[:0], c.starts[:0]
	censuses.Put(c)
}
