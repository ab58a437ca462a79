// Package watch passes news of a key to whoever in this process still cares for it,
// where the two share no context.
package watch

import (
	"runtime"
	"slices"
	"sync"
	"weak"
)

// Watch lasts until it is done, or nothing refers to it any more. So what is never
// told leaks nothing.
type Watch struct {
	mu   sync.Mutex
	hear func(news any) (done bool) // nil once it is done
}

var (
	mu      sync.Mutex
	watches = map[string][]weak.Pointer[Watch]{}
)

// For calls hear with each piece of news of key, one at a time, until it returns true.
func For[T any](key string, hear func(T) (done bool)) *Watch {
	w := &Watch{hear: func(news any) bool { return hear(news.(T)) }}
	ref := weak.Make(w)
	runtime.AddCleanup(w, func(key string) { forget(key, ref) }, key)
	mu.Lock()
	defer mu.Unlock()
	watches[key] = append(watches[key], ref)
	return w
}

// Tell returns once every watch of key has heard the news, or is done.
func Tell[T any](key string, news T) {
	mu.Lock()
	refs := slices.Clone(watches[key])
	mu.Unlock()
	for _, ref := range refs {
		if w := ref.Value(); w != nil && w.tell(news) {
			forget(key, ref)
		}
	}
}

func (w *Watch) tell(news any) (done bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hear != nil && w.hear(news) {
		w.hear = nil
	}
	return w.hear == nil
}

func forget(key string, ref weak.Pointer[Watch]) {
	mu.Lock()
	defer mu.Unlock()
	if watches[key] = slices.DeleteFunc(watches[key], func(other weak.Pointer[Watch]) bool { return other == ref }); len(watches[key]) == 0 {
		delete(watches, key)
	}
}
