package deep_test

import (
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/deep"
)

type tree struct {
	N      int
	Text   string
	Raw    []byte
	Lists  map[string][]int
	Kids   []*tree
	Named  map[int]*tree
	Best   *tree
	Pair   [2][]int
	Held   any
	Counts map[string]int `mesh:"sum"`
	Total  uint8          `mesh:"sum"`
	Latest []int          `mesh:"replace"`
}

// gardener changes trees at random.
type gardener struct{ *rand.Rand }

func (g gardener) key() string { return string(rune('a' + g.IntN(3))) }

func (g gardener) grow(depth int) *tree {
	t := &tree{}
	for range g.IntN(8*depth + 1) {
		g.change(t, depth-1)
	}
	return t
}

func (g gardener) list(old []int) []int {
	switch k := g.IntN(5); {
	case k == 0:
		return nil
	case k == 1:
		return []int{}
	case k == 2 && len(old) > 0:
		old[0]++
		return old
	}
	return append(old, g.IntN(9))
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (g gardener) change(t *tree, depth int) {
	switch key, n := g.key(), g.IntN(3); g.IntN(16) {
	case 0:
		t.N, t.Text, t.Raw = n, key, append(t.Raw, key...)
	case 1:
		put(&t.Lists, key, g.list(t.Lists[key]))
	case 2:
		delete(t.Lists, key)
		delete(t.Named, n)
		delete(t.Counts, key)
	case 3:
		t.Lists, t.Named, t.Best = map[string][]int{}, nil, nil
	case 4, 5:
		t.Kids = append(t.Kids, g.grow(depth))
	case 6:
		put(&t.Named, n, g.grow(depth))
	case 7:
		t.Pair[n%2], t.Latest = g.list(t.Pair[n%2]), g.list(t.Latest)
	case 8:
		t.Held = []any{nil, n, key, map[string]any{key: []any{n}}, g.grow(depth), *g.grow(depth)}[g.IntN(6)]
	case 9:
		put(&t.Counts, key, t.Counts[key]+n-1)
		t.Total -= uint8(n)
	case 10, 11, 12:
		if len(t.Kids) > 0 { // one tree in several places
			t.Best = t.Kids[g.IntN(len(t.Kids))]
			put(&t.Named, n, t.Kids[g.IntN(len(t.Kids))])
		}
	default:
		held, _ := t.Held.(*tree)
		if inner := []*tree{t.Best, t.Named[n], held}[g.IntN(3)]; inner != nil {
			g.change(inner, max(depth-1, 0))
		}
	}
}

// addresses notes the memory that v can reach and change.
func addresses(v reflect.Value, found map[uintptr]bool) map[uintptr]bool {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if v.Kind() == reflect.Pointer && !v.IsNil() {
			found[v.Pointer()] = true
		}
		addresses(v.Elem(), found)
	case reflect.Struct:
		for _, field := range v.Fields() {
			addresses(field, found)
		}
	case reflect.Map, reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Map && !v.IsNil() || v.Kind() == reflect.Slice && v.Cap() > 0 {
			found[v.Pointer()] = true
		}
		for _, element := range v.Seq2() {
			addresses(element, found)
		}
	default:
	}
	return found
}

func requireApart(t *testing.T, a, b *tree, seed uint64) {
	t.Helper()
	taken := addresses(reflect.ValueOf(a), map[uintptr]bool{})
	for at := range addresses(reflect.ValueOf(b), map[uintptr]bool{}) {
		require.False(t, taken[at], "seed %d: memory is shared", seed)
	}
}

func TestACopySharesNothingAndADiffRemakesTheChange(t *testing.T) {
	trees, err := deep.For[tree]()
	require.NoError(t, err)
	for seed := range uint64(600) {
		g := gardener{rand.New(rand.NewPCG(seed, 0))}
		before := g.grow(3)
		var after, rebuilt tree
		require.NoError(t, trees.Copy(&after, before))
		require.NoError(t, trees.Copy(&rebuilt, before))
		require.Equal(t, before, &after, "seed %d", seed)
		requireApart(t, before, &after, seed)
		changes, err := trees.Diff(before, &after)
		require.NoError(t, err)
		require.Empty(t, changes, "seed %d", seed)

		for range 1 + g.IntN(6) {
			g.change(&after, 1)
		}
		changes, err = trees.Diff(before, &after)
		require.NoError(t, err)
		require.NoError(t, trees.Apply(&rebuilt, changes))
		require.Equal(t, after, rebuilt, "seed %d", seed)
		requireApart(t, &after, &rebuilt, seed)
	}
}

// edited returns what edits make of a copy of start, one after another, and the changes of each.
func edited(t *testing.T, start *tree, edits ...func(*tree)) (*tree, [][]deep.Change) {
	t.Helper()
	trees, _ := deep.For[tree]()
	var lists [][]deep.Change
	for _, edit := range edits {
		next := &tree{}
		require.NoError(t, trees.Copy(next, start))
		edit(next)
		changes, err := trees.Diff(start, next)
		require.NoError(t, err)
		start, lists = next, append(lists, changes)
	}
	return start, lists
}

// replayed applies lists to a copy of start.
func replayed(t *testing.T, start *tree, lists [][]deep.Change) *tree {
	t.Helper()
	trees, _ := deep.For[tree]()
	result := &tree{}
	require.NoError(t, trees.Copy(result, start))
	for _, changes := range lists {
		require.NoError(t, trees.Apply(result, changes))
	}
	return result
}

func TestASeriesOfChangesRemakesItsResultAlsoWhenCondensed(t *testing.T) {
	var had, kept int
	for seed := range uint64(100) {
		g := gardener{rand.New(rand.NewPCG(seed, 1))}
		start := g.grow(2)
		want, lists := edited(t, start, slices.Repeat([]func(*tree){func(t *tree) { g.change(t, 1) }}, 60)...)
		require.Equal(t, want, replayed(t, start, lists), "seed %d", seed)
		had += len(slices.Concat(lists...))
		require.NoError(t, deep.Condense(lists))
		kept += len(slices.Concat(lists...))
		require.Equal(t, want, replayed(t, start, lists), "seed %d", seed)
	}
	require.Less(t, kept, had*3/4)
}

func TestAChangeShowsInEveryPlaceThatHeldItsPointer(t *testing.T) {
	start := &tree{Named: map[int]*tree{1: {}, 2: {}}}
	_, lists := edited(t, start,
		func(t *tree) { t.Best = t.Named[1] },
		func(t *tree) { t.Best.N, t.Best.Total = 7, 1 },
		func(t *tree) { delete(t.Named, 1) })
	want := &tree{Named: map[int]*tree{2: {}}, Best: &tree{N: 7, Total: 1}}
	require.Equal(t, want, replayed(t, start, lists))
	require.NoError(t, deep.Condense(lists))
	require.Equal(t, want, replayed(t, start, lists))
}

func TestAPointerThatIsReplacedByAnEqualOneNoLongerSharesItsChanges(t *testing.T) {
	shared := &tree{N: 1}
	start := &tree{Named: map[int]*tree{1: shared}, Best: shared}
	_, lists := edited(t, start, func(t *tree) { t.Best = &tree{N: 1} }, func(t *tree) { t.Best.N = 2 })
	require.Equal(t, &tree{Named: map[int]*tree{1: {N: 1}}, Best: &tree{N: 2}}, replayed(t, start, lists))
}

func TestCycles(t *testing.T) {
	trees, _ := deep.For[tree]()
	ring := &tree{}
	ring.Best = ring
	before, after, rebuilt := tree{Best: ring}, tree{}, tree{}
	require.NoError(t, errors.Join(trees.Copy(&after, &before), trees.Copy(&rebuilt, &before)))
	require.Same(t, after.Best, after.Best.Best)
	after.Best.N = 7
	changes, err := trees.Diff(&before, &after)
	require.NoError(t, errors.Join(err, trees.Apply(&rebuilt, changes)))
	require.Equal(t, []int{0, 7}, []int{ring.N, rebuilt.Best.Best.N})

	itself := map[string]any{}
	itself["again"] = itself
	require.ErrorContains(t, trees.Copy(&after, &tree{Held: itself}), "the state contains itself")
}

func TestANaNIsNoChange(t *testing.T) {
	floats, _ := deep.For[map[string][]float64]()
	before, after := map[string][]float64{"x": {math.NaN()}}, map[string][]float64{}
	require.NoError(t, floats.Copy(&after, &before))
	changes, err := floats.Diff(&before, &after)
	require.NoError(t, err)
	require.Empty(t, changes)
}

func TestANaNKeyIsNoPlace(t *testing.T) {
	counts, _ := deep.For[map[float64]int]()
	odd, empty := map[float64]int{math.NaN(): 1}, map[float64]int{}
	_, err := counts.Diff(&empty, &odd)
	require.ErrorContains(t, err, "NaN")
	_, err = counts.Diff(&odd, &empty)
	require.ErrorContains(t, err, "NaN")
}

func TestAListIsSetWholeIfAMapInItHasANaNKey(t *testing.T) {
	lists, _ := deep.For[[]map[float64]*int]()
	before, after := []map[float64]*int{{math.NaN(): new(1)}}, []map[float64]*int{{math.NaN(): new(2)}}
	changes, err := lists.Diff(&before, &after)
	require.NoError(t, err)
	require.NoError(t, lists.Apply(&before, changes))
	require.Equal(t, []*int{new(2)}, slices.Collect(maps.Values(before[0])))
}

func TestADiffTakesNoKeyFromAnEarlierOne(t *testing.T) {
	counts, _ := deep.For[map[float64]int]()
	for _, key := range []float64{math.Copysign(0, -1), 0} {
		var state map[float64]int
		changes, err := counts.Diff(&state, &map[float64]int{key: 1})
		require.NoError(t, err)
		require.NoError(t, counts.Apply(&state, changes))
		require.Equal(t, math.Signbit(key), math.Signbit(slices.Collect(maps.Keys(state))[0]))
	}
}

type counter struct {
	sync.Mutex
	N int
}

func (c *counter) Clone() *counter { return &counter{N: c.N} }

func TestAHeldLockIsNeitherCopiedNorAChange(t *testing.T) {
	type holder struct {
		Name    string
		Counter counter
	}
	holders, err := deep.For[holder]()
	require.NoError(t, err)
	before, after := &holder{Name: "x", Counter: counter{N: 3}}, &holder{}
	before.Counter.Lock()
	require.NoError(t, holders.Copy(after, before))
	require.Equal(t, &holder{Name: "x", Counter: counter{N: 3}}, after)
	changes, err := holders.Diff(before, after)
	require.NoError(t, err)
	require.Empty(t, changes)
}
