package serve

import (
	"slices"
	"sync"
)

// tailBytes is how much a feed keeps of a run's events, beside the latest that it was given.
const tailBytes = 8 << 10

// feeds has a feed for each run that is at work here or being followed, and for no other.
type feeds struct {
	mu    sync.Mutex
	byRun map[string]*feed
}

// feed spares the readers who keep up with a run of this process from asking the store.
type feed struct {
	users int // guarded by the lock of feeds

	mu        sync.Mutex
	recording *recording // nil unless the run is at work here
	// tail has all the stored events after the id before.
	tail    []line
	before  int64
	changed chan struct{} // closed at the next change; nil if nobody waits
}

// open returns the feed of a run, which the caller must close.
func (all *feeds) open(id string) *feed {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byRun == nil {
		all.byRun = map[string]*feed{}
	}
	if all.byRun[id] == nil {
		all.byRun[id] = &feed{}
	}
	all.byRun[id].users++
	return all.byRun[id]
}

func (all *feeds) close(id string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byRun[id].users--; all.byRun[id].users == 0 {
		delete(all.byRun, id)
	}
}

// recording returns that of a run which is at work here, or nil.
func (all *feeds) recording(id string) *recording {
	f := all.open(id)
	defer all.close(id)
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.recording
}

func (f *feed) change(apply func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if apply(); f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

func (f *feed) begin(r *recording, stored int64) {
	f.change(func() { f.recording, f.tail, f.before = r, nil, stored })
}

// leave takes care that the next tenure may have begun already.
func (f *feed) leave(r *recording) {
	f.change(func() {
		if f.recording == r {
			f.recording, f.tail = nil, nil
		}
	})
}

func (f *feed) publish(r *recording, lines []line) {
	f.change(func() {
		if f.recording != r {
			return
		}
		kept := len(f.tail)
		for size := 0; kept > 0 && size+len(f.tail[kept-1].json) <= tailBytes; kept-- {
			size += len(f.tail[kept-1].json)
		}
		f.tail, f.before = slices.Concat(f.tail[kept:], lines), f.before+int64(kept)
	})
}

// news is what a feed knows at one moment.
type news struct {
	// here says that the run is at work in this process, and whole that lines are all that
	// the reader lacks.
	here, whole bool
	lines       []line
	changed     <-chan struct{}
}

func (f *feed) after(id int64) news {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.changed == nil {
		f.changed = make(chan struct{})
	}
	n := news{here: f.recording != nil, changed: f.changed}
	if n.whole = n.here && id >= f.before; n.whole {
		n.lines = f.tail[min(id-f.before, int64(len(f.tail))):]
	}
	return n
}
