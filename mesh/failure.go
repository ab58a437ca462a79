package mesh

import (
	"cmp"
	"context"
	"slices"
	"strings"
)

// Failure is a node, or an item of a [Map], that gave no output.
type Failure struct {
	// Node is the node's name. For an item it is that of the node that mapped.
	Node string
	// Path is as in events, such as "review/legal" or "digest/summarise/3".
	Path string
	// Err is why it failed or, if it was skipped, why the node before it did.
	Err     error
	Skipped bool
	// RecoveredBy is the recovery node that succeeded in its place, if one did.
	RecoveredBy string

	vertex int
}

// failureList is the failures on a token's way. Branches share those from before
// their fork, so that skipping a large graph copies nothing. Nil is empty.
type failureList struct {
	last    *Failure
	earlier *failureList
	length  int
}

func (l *failureList) len() int {
	if l == nil {
		return 0
	}
	return l.length
}

func (l *failureList) with(f *Failure) *failureList { return &failureList{f, l, l.len() + 1} }

// since returns what l has after its beginning past, oldest first.
func (l *failureList) since(past *failureList) []*Failure {
	if l == past {
		return nil
	}
	failures := make([]*Failure, l.len()-past.len())
	for i := range slices.Backward(failures) {
		failures[i], l = l.last, l.earlier
	}
	return failures
}

type upstreamKey struct{}

// Failures returns, to a node, the nodes on the way to it that failed or were
// skipped. It leaves out those of branches that run beside it, and so is the
// same whatever the timing.
func Failures(ctx context.Context) []Failure {
	upstream, _ := ctx.Value(upstreamKey{}).(*failureList)
	return values(upstream.since(nil))
}

func values(failures []*Failure) []Failure {
	var all []Failure
	for _, f := range failures {
		all = append(all, *f)
	}
	return all
}

// note records that v gave the token t no output.
func (x *execution[S]) note(t *token[S], v int, err error, skipped bool) *Failure {
	name := x.vertices[v].name
	f := &Failure{Node: name, Path: x.scope.Path() + "/" + name, Err: err, Skipped: skipped, vertex: v}
	t.failures = t.failures.with(f)
	x.mu.Lock()
	defer x.mu.Unlock()
	x.failures = append(x.failures, f)
	return f
}

// report returns the failures of a run that has ended.
func (x *execution[S]) report() []Failure {
	slices.SortStableFunc(x.failures, func(a, b *Failure) int { return cmp.Compare(a.vertex, b.vertex) })
	return append(values(x.failures), x.frame.tolerated()...)
}

// unite returns the failures of all inputs, each once.
func unite[S any](inputs []*token[S]) *failureList {
	all, common := inputs[0].failures, inputs[0].failures
	for _, in := range inputs[1:] {
		for other := in.failures; other != common; {
			if other.len() > common.len() {
				other = other.earlier
			} else {
				common = common.earlier
			}
		}
	}
	seen := map[*Failure]bool{}
	for i, in := range inputs {
		for _, f := range in.failures.since(common) {
			if i > 0 && !seen[f] {
				all = all.with(f)
			}
			seen[f] = true
		}
	}
	return all
}

// comparePaths puts item 2 before item 10.
func comparePaths(a, b string) int {
	for a != "" || b != "" {
		var x, y string
		x, a, _ = strings.Cut(a, "/")
		y, b, _ = strings.Cut(b, "/")
		if order := cmp.Or(cmp.Compare(len(x), len(y)), strings.Compare(x, y)); order != 0 {
			return order
		}
	}
	return 0
}
