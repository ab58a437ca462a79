package durabletest_test

import (
	"context"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// formatOne is a store that every later version must be able to go on with. It is never
// to be written again: a new format gets a file of its own beside it.
const formatOne = "testdata/format1.db"

var writeFixture = flag.String("write-fixture", "", "write the stored runs, in the current format, to this new file")

// archive is the program whose runs are in the fixture. The run's id picks its course.
type archive struct {
	*mesh.Pipeline[state]
	models *openroutertest.Server
	did    *tally
	tenant harness.NamedBudget
}

var longNote = strings.Repeat("long enough to be stored as changes ", 10)

// newArchive has runs cut off where crash returns an error.
func newArchive(t *testing.T, store run.Store, crash error) archive {
	a := archive{models: openroutertest.Start(t), did: new(tally)}
	a.tenant = harness.NamedBudget{Store: store, Name: "tenant-1", MaxCost: model.MustUSD("1")}
	a.models.Handle(func(r openroutertest.Request) openroutertest.Reply {
		reply := refunds(r.LastUserText())
		if results := r.ToolResults(); len(results) > 0 {
			reply = openroutertest.Say(results[0].Text)
		}
		reply.Cost = model.MustUSD("0.001")
		return reply
	})
	crashIn := func(id string) func(context.Context) error {
		return func(ctx context.Context) error {
			if run.ID(ctx) == id {
				return crash
			}
			return nil
		}
	}
	clerk := newAgent(t, a.models.Client(), agent.Config{Name: "clerk", Tools: []tool.Tool{a.did.refund(crashIn("unknown"), byOrder)}})
	sub, err := chain(a.did.step("inner")).Compile("archive's inner")
	require.NoError(t, err)
	g := chain(a.did.step("a"), func(ctx context.Context, s state) (state, error) {
		if _, err := mesh.Map(ctx, []state{s}, 0, node.Call(sub)); err != nil {
			return s, err
		}
		return work(clerk, strings.TrimPrefix(run.ID(ctx), "again "))(ctx, s)
	}, func(ctx context.Context, s state) (state, error) {
		if run.ID(ctx) == "owing" {
			return s, errBoom
		}
		return s, nil
	})
	g.AddUndo("a", func(ctx context.Context, s state) error {
		return undoing(a.did, crashIn("owing"))(ctx, state{s.Log[1:]})
	})
	g.AddUndo("b", func(ctx context.Context, s state) error { return undoing(a.did, nil)(ctx, state{s.Log[1:]}) })
	a.Pipeline = compile(t, store, g)
	return a
}

func TestWriteFixture(t *testing.T) {
	if *writeFixture == "" {
		return
	}
	require.NoFileExists(t, *writeFixture)
	store := open(t, *writeFixture)
	a := newArchive(t, store, &run.SuspendedError{Err: errBoom})
	ctx := harness.WithNamedBudget(harness.WithIdentity(t.Context(), harness.Identity{Subject: "tenant-1", Roles: []string{"pay"}}), a.tenant)
	for id, want := range map[string]error{"completed": nil, "decided": run.ErrPaused, "unknown": run.ErrSuspended, "owing": run.ErrSuspended} {
		policy := harness.Policy{Tools: []string{"refund"}}
		if id == "decided" {
			policy.Approve = tool.Write
		}
		_, err := a.Run(harness.WithBudget(harness.WithPolicy(ctx, policy), harness.Budget{MaxModelCalls: 2}), state{[]string{longNote}}, mesh.WithRunID(id))
		require.ErrorIs(t, err, want)
	}
	decide(t, store, openPauses(t, store, 1)[0], approved)
	_, err := a.Resume(t.Context(), "unknown")
	require.ErrorIs(t, err, run.ErrPaused)
}

func TestRunsOfFormatOneGoOn(t *testing.T) {
	t.Parallel()
	stored, err := os.ReadFile(formatOne)
	require.NoError(t, err)
	dsn := sqlite(t)
	require.NoError(t, os.WriteFile(dsn, stored, 0o600))
	store := open(t, dsn)
	a := newArchive(t, store, nil)

	pause := openPauses(t, store, 1)[0]
	require.Equal(t, "tenant-1", pause.Identity.Subject)
	decide(t, store, pause, harness.Decision{Answer: []byte(`"paid unknown"`)})
	for _, id := range []string{"completed", "decided", "unknown"} {
		res, err := a.Resume(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, []string{longNote, "a", "paid " + id}, res.State.Log)
		require.Equal(t, "0.002", res.Usage.Cost.String())
	}
	_, err = a.Resume(t.Context(), "owing")
	require.ErrorContains(t, err, "boom")
	require.Equal(t, []string{"decided", "undo a"}, a.did.all())
	require.Len(t, a.models.Requests(), 2)
	spent, err := a.tenant.Spent(t.Context())
	require.NoError(t, err)
	require.Equal(t, "0.008", spent.Usage.Cost.String())

	res, err := a.Run(t.Context(), state{}, mesh.WithRunID("again completed"))
	require.NoError(t, err)
	require.Equal(t, []string{"a", "paid completed"}, res.State.Log)
	require.NotContains(t, a.did.all(), "completed", "its business key holds")
}
