package mesh_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
)

// parallel runs each edit as a branch, named a, b and so on. The last ends first.
func parallel[S any](t *testing.T, base S, edits ...func(*S)) (merged S, err error) {
	t.Helper()
	g, names := mesh.NewGraph[S](), make([]string, len(edits))
	for i, edit := range edits {
		names[i] = string(rune('a' + i))
		g.AddFunc(names[i], func(_ context.Context, s S) (S, error) {
			time.Sleep(time.Duration(len(edits)-i) * time.Second)
			edit(&s)
			return s, nil
		})
	}
	fanOut(g, mesh.Start, mesh.End, names...)
	p := compile(t, g)
	synctest.Test(t, func(t *testing.T) {
		var res mesh.Result[S]
		res, err = p.Run(t.Context(), base)
		merged = res.State
	})
	return merged, err
}

type score struct{ Total, Votes int }

type record struct {
	Title  string
	Notes  []string
	Scores map[string]score
	Lists  map[string][]int
	Best   *score
	Pair   [2]int
	Raw    []byte
	When   time.Time
	Extra  any
	Talk   []model.Message
	Err    error

	Count  int            `mesh:"sum"`
	Spent  model.Usage    `mesh:"sum"`
	Words  map[string]int `mesh:"sum"`
	Status []string       `mesh:"replace"`
	Hits   *atomic.Int64  `mesh:"shared"`
}

func newRecord() record {
	return record{
		Notes: append(make([]string, 0, 8), "base"), Scores: map[string]score{"x": {1, 1}, "old": {}}, Best: &score{}, Raw: []byte("r"),
		Extra: map[string]any{"list": []any{0}}, Talk: []model.Message{model.User("hello")}, Count: 10,
	}
}

func TestEveryRuleOfMerging(t *testing.T) {
	base, noon := newRecord(), time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	base.Hits = new(atomic.Int64)
	both := func(r *record, name string, n int) {
		r.Notes, r.Lists = append(r.Notes, name), map[string][]int{"k": {n}}
		r.Talk = append(r.Talk, model.Assistant(name))
		extra := r.Extra.(map[string]any)
		extra[name], extra["list"] = n, append(extra["list"].([]any), n)
		r.Count += n
		r.Spent = r.Spent.Add(model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.1")})
		r.Words, r.Status = map[string]int{"the": n, name: 0}, []string{name}
		r.Hits.Add(1)
	}
	got, err := parallel(t, base, func(r *record) {
		both(r, "a", 1)
		r.Title, r.Scores["x"], r.Best.Total, r.Pair[0] = "title", score{5, 1}, 3, 1
	}, func(r *record) {
		both(r, "b", 2)
		r.Scores["x"], r.Scores["y"], r.Best.Votes, r.Pair[1] = score{1, 6}, score{2, 2}, 4, 2
		r.Raw, r.When, r.Err = append(r.Raw, 'b'), noon, errBroken
		delete(r.Scores, "old")
	}, func(*record) {})

	require.NoError(t, err)
	require.Equal(t, record{
		Title: "title", Notes: []string{"base", "a", "b"}, Scores: map[string]score{"x": {5, 6}, "y": {2, 2}},
		Lists: map[string][]int{"k": {1, 2}}, Best: &score{3, 4}, Pair: [2]int{1, 2}, Raw: []byte("rb"), When: noon,
		Extra: map[string]any{"list": []any{0, 1, 2}, "a": 1, "b": 2},
		Talk:  []model.Message{model.User("hello"), model.Assistant("a"), model.Assistant("b")}, Err: errBroken,
		Count: 13, Spent: model.Usage{ModelCalls: 2, Cost: model.MustUSD("0.2")}, Words: map[string]int{"the": 3, "a": 0, "b": 0},
		Status: []string{"b"}, Hits: base.Hits,
	}, got)
	require.EqualValues(t, 2, base.Hits.Load())
	require.Same(t, errBroken, got.Err)
}

func TestAConflictNamesTheFieldAndBothNodes(t *testing.T) {
	type edit = func(*record)
	twice := func(e edit) [2]edit { return [2]edit{e, e} }
	for field, edits := range map[string][2]edit{
		"Title":             twice(func(r *record) { r.Title = "the same" }),
		`Scores["x"].Total`: twice(func(r *record) { r.Scores["x"] = score{2, 1} }),
		`Scores["new"]`:     twice(func(r *record) { r.Scores["new"] = score{} }),
		"Best.Votes":        twice(func(r *record) { r.Best.Votes++ }),
		"Raw":               twice(func(r *record) { r.Raw = append(r.Raw, 'x') }),
		"When":              twice(func(r *record) { r.When = r.When.Add(time.Hour) }),
		"Hits":              twice(func(r *record) { r.Hits = new(atomic.Int64) }),
		`Extra["k"]`:        twice(func(r *record) { r.Extra.(map[string]any)["k"] = 1 }),
		"Notes":             {func(r *record) { r.Notes[0] = "edited" }, func(r *record) { r.Notes = append(r.Notes, "x") }},
		"Best":              {func(r *record) { r.Best = nil }, func(r *record) { r.Best.Total = 1 }},
		"Scores":            {func(r *record) { r.Scores = nil }, func(r *record) { r.Scores["y"] = score{} }},
		`Scores["old"]`:     {func(r *record) { delete(r.Scores, "old") }, func(r *record) { r.Scores["old"] = score{1, 0} }},
	} {
		for _, first := range []int{0, 1} {
			got, err := parallel(t, newRecord(), edits[first], func(*record) {}, edits[1-first])
			var conflict *mesh.ConflictError
			require.ErrorAs(t, err, &conflict, field)
			require.Equal(t, mesh.ConflictError{Field: field, Nodes: [2]string{"a", "c"}}, *conflict)
			require.ErrorContains(t, err, `nodes "a" and "c" run in parallel and both wrote `+field)
			require.Equal(t, newRecord(), got)
		}
	}
}

func TestALaterWriteSupersedesItsAncestors(t *testing.T) {
	g := logging("side", "other")
	for name, n := range map[string]int{"early": 1, "late": 2} {
		g.AddFunc(name, func(_ context.Context, s state) (state, error) { s.Count = n; return s, nil })
	}
	g.AddFork(mesh.Start, "other", "early")
	g.AddEdge("other", mesh.End)
	fanOut(g, "early", mesh.End, "late", "side")
	require.Equal(t, 2, succeed(t, g, state{}).State.Count)
}

func TestForksThatNestDeeplyMergeByTheSameRules(t *testing.T) {
	type nest struct {
		Order  []int
		Total  int `mesh:"sum"`
		Latest int `mesh:"replace"`
		Owner  string
	}
	const depth = 60
	declare := func(owners ...string) *mesh.Pipeline[nest] {
		g, nodes := mesh.NewGraph[nest](), 0
		add := func() string {
			id, name := nodes, fmt.Sprint("n", nodes)
			nodes++
			g.AddFunc(name, func(_ context.Context, s nest) (nest, error) {
				if s.Order, s.Total, s.Latest = append(s.Order, id), s.Total+1, id; slices.Contains(owners, name) {
					s.Owner = name
				}
				return s, nil
			})
			return name
		}
		var level func(from string, left int) string
		level = func(from string, left int) string {
			if left == 0 {
				return from
			}
			side, inner := add(), add()
			g.AddFork(from, side, inner)
			last, join := level(inner, left-1), add()
			g.AddEdge(side, join)
			g.AddEdge(last, join)
			return join
		}
		g.AddEdge(level(mesh.Start, depth), mesh.End)
		return compile(t, g)
	}

	res, err := declare("n101").Run(t.Context(), nest{})
	require.NoError(t, err)
	want := nest{Total: 3 * depth, Latest: 3*depth - 1, Owner: "n101"}
	for id := range 3 * depth {
		want.Order = append(want.Order, id)
	}
	require.Equal(t, want, res.State)

	_, err = declare("n0", "n101").Run(t.Context(), nest{})
	var conflict *mesh.ConflictError
	require.ErrorAs(t, err, &conflict)
	require.Equal(t, [2]string{"n0", "n101"}, conflict.Nodes)
}

func TestStatesThatAreNotStructs(t *testing.T) {
	pointer, err := parallel(t, &score{}, func(s **score) { (*s).Total = 1 }, func(s **score) { (*s).Votes = 2 })
	require.NoError(t, err)
	require.Equal(t, &score{1, 2}, pointer)

	table, err := parallel(t, map[string]any{}, func(m *map[string]any) { (*m)["a"] = 1 }, func(m *map[string]any) { (*m)["b"] = "x" })
	require.NoError(t, err)
	require.Equal(t, map[string]any{"a": 1, "b": "x"}, table)

	grow := func(s *any) { *s = append((*s).([]int), 2) }
	list, err := parallel[any](t, []int{1}, grow, grow)
	require.NoError(t, err)
	require.Equal(t, []int{1, 2, 2}, list)

	attach := func(m *model.Message) { m.Parts = append(m.Parts, model.Text{Text: "!"}) }
	message, err := parallel(t, model.User("hi"), attach, attach)
	require.NoError(t, err)
	require.Len(t, message.Parts, 3)

	_, err = parallel(t, 0, func(n *int) { *n++ }, func(n *int) { *n++ })
	require.ErrorContains(t, err, "both wrote the state")
}

func TestPointingAtAnotherElementLeavesTheFirstAlone(t *testing.T) {
	type ranking struct {
		Best *score
		All  []*score
	}
	all := []*score{{1, 1}, {2, 2}}
	got, err := parallel(t, ranking{all[0], all}, func(*ranking) {}, func(r *ranking) { r.Best = r.All[1] })
	require.NoError(t, err)
	require.Equal(t, ranking{&score{2, 2}, []*score{{1, 1}, {2, 2}}}, got)
}

type guarded struct {
	mu     sync.Mutex
	seen   map[string]bool
	notify func()
}

func (g *guarded) Clone() *guarded {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.seen["poison"] {
		panic("cannot clone")
	}
	return &guarded{seen: maps.Clone(g.seen), notify: g.notify}
}

func TestAStateThatClonesItself(t *testing.T) {
	see := func(key string) func(**guarded) { return func(g **guarded) { (*g).seen[key] = true } }
	got, err := parallel(t, &guarded{seen: map[string]bool{}, notify: func() {}}, see("a"), see("b"))
	require.NoError(t, err)
	require.Equal(t, map[string]bool{"a": true, "b": true}, got.seen)
	require.NotNil(t, got.notify)
}

func TestAPanicInCloneFailsOnlyTheRun(t *testing.T) {
	type holder struct{ G *guarded }
	_, err := parallel(t, holder{}, func(*holder) {}, func(h *holder) { h.G = &guarded{seen: map[string]bool{"poison": true}} })
	require.ErrorContains(t, err, `node "b": panic: cannot clone`)
}

// refusal returns why S cannot go through a fork. A plain chain takes any state.
func refusal[S any](t *testing.T) string {
	declare := func(options ...mesh.NodeOption) *mesh.Graph[S] {
		g := mesh.NewGraph[S]()
		g.AddFunc("a", func(_ context.Context, s S) (S, error) { return s, nil }, options...)
		g.AddEdge("a", mesh.End)
		return g
	}
	plain, retried, forked := declare(), declare(mesh.Retry(mesh.RetryConfig{})), declare()
	plain.AddEdge(mesh.Start, "a")
	retried.AddEdge(mesh.Start, "a")
	forked.AddFork(mesh.Start, "a")
	compile(t, plain)
	require.Contains(t, faults(t, retried)[0], `the retry or error mode of node "a" (@) needs copies`)
	return faults(t, forked)[0]
}

func TestAStateThatCannotBeIsolatedIsRefused(t *testing.T) {
	require.Contains(t, refusal[struct{ C chan int }](t), ".C is a chan int, which cannot be copied; tag the field")
	require.Contains(t, refusal[struct{ F []func() }](t), ".F is a func()")
	require.Contains(t, refusal[struct{ R io.Reader }](t), ".R is the interface io.Reader")
	require.Contains(t, refusal[struct{ M *sync.Mutex }](t), ".M is a sync.Mutex")
	require.Contains(t, refusal[struct{ B *bytes.Buffer }](t), ".B.buf is an unexported []uint8")
	require.Contains(t, refusal[struct {
		S string `mesh:"sum"`
	}](t), `.S is tagged mesh:"sum", but is not a number`)
	require.Contains(t, refusal[struct {
		N int `mesh:"add"`
	}](t), `.N has the tag mesh:"add"; the choices are`)

	_, err := parallel(t, record{Extra: &bytes.Buffer{}}, func(*record) {}, func(*record) {})
	require.ErrorContains(t, err, "an interface in the state holds a value of which *bytes.Buffer.buf")
}
