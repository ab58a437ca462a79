package mesh

import (
	"slices"
	"sync"
)

// census finds out which inputs of a join have which writes. It goes from each
// input's trail to the next one's, and so never looks at the past that two share.
// In a graph of many layers the inputs have most other writes in common too, and
// passing over those must cost next to nothing: hence no map, and memory that is
// used again.
type census struct {
	moves  []move // one for each input
	writes []*write
	counts []count  // by serial
	latest []*write // what news last returned
}

// move has the writes, latest first, on the way back from the trail before, and
// those on the way out to this one.
type move struct{ left, gained []*write }

type count struct {
	held   int8 // by the trail that the census is at
	lacked bool // by some input
	told   bool // as news
}

var censuses = sync.Pool{New: func() any { return new(census) }}

// takeCensus returns a census that the caller must release.
func takeCensus[S any](inputs []*token[S]) *census {
	c := censuses.Get().(*census)
	at := commonPast(inputs)
	for i, in := range inputs {
		shared := lastShared(at, in.trail)
		m := move{c.collect(at, shared), c.collect(in.trail, shared)}
		c.moves, at = append(c.moves, m), in.trail
		for _, w := range m.gained {
			n := &c.counts[w.serial]
			n.held++
			n.lacked = n.lacked || i > 0 && n.held == 1
		}
		for _, w := range m.left {
			n := &c.counts[w.serial]
			n.held--
			n.lacked = n.lacked || n.held == 0
		}
	}
	for _, w := range c.writes {
		c.counts[w.serial].held = 0
	}
	return c
}

// collect returns the writes of a trail after the mark past.
func (c *census) collect(trail, past *mark) []*write {
	start := len(c.writes)
	for m := trail; m != past; m = m.parent {
		if w := m.write; w != nil {
			if short := w.serial + 1 - len(c.counts); short > 0 {
				c.counts = append(c.counts, make([]count, short)...)
			}
			c.writes = append(c.writes, w)
		}
	}
	return c.writes[start:]
}

// news returns, oldest first, the writes of an input that no earlier input has.
// It leaves out those that all have, which can conflict with nothing. Ask about
// each input in turn.
func (c *census) news(input int) []*write {
	clear(c.latest)
	c.latest = c.latest[:0]
	for _, w := range c.moves[input].left {
		c.counts[w.serial].held--
	}
	for _, w := range slices.Backward(c.moves[input].gained) {
		n := &c.counts[w.serial]
		if n.held++; n.lacked && !n.told {
			n.told, c.latest = true, append(c.latest, w)
		}
	}
	return c.latest
}

// has reports whether the input that news was last asked about has w.
func (c *census) has(w *write) bool { return c.counts[w.serial].held > 0 }

func (c *census) release() {
	for _, w := range c.writes {
		c.counts[w.serial] = count{}
	}
	clear(c.moves)
	clear(c.writes)
	clear(c.latest)
	c.moves, c.writes = c.moves[:0], c.writes[:0]
	censuses.Put(c)
}
