package clustertest_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// A worker's replay cannot make the call, and the group then cancels the context of its map.
func callBesideAMapDoesNotStopIt(w *world) {
	began, called := meetingOf(1), meetingOf(2) // by the run's owner, and by the worker of the item
	p := w.deploy(chain(func(ctx context.Context, s state) (out state, err error) {
		group, ctx := errgroup.WithContext(ctx)
		group.Go(func() error {
			began.Wait()
			_, err := w.say(ctx, "beside")
			go called.join()
			return err
		})
		group.Go(func() (err error) {
			out, err = spread(1, func(ctx context.Context, n string) (string, error) {
				began.join()
				called.Wait()
				return w.say(ctx, n)
			})(ctx, s)
			return err
		})
		err = group.Wait()
		return out, err
	}))
	w.Equal([]string{"0"}, w.start(w.ctx, p, nil).State.Log)
	w.Len(w.service.Requests(), 2)
}

func reusedIDGetsItsOwnRules(w *world) {
	p := w.compile(chain(func(ctx context.Context, s state) (state, error) {
		return spread(1, func(ctx context.Context, _ string) (string, error) {
			id, _ := harness.IdentityOf(ctx)
			return id.Subject + " reads " + s.Log[0], nil
		})(ctx, state{})
	}))
	w.hire("x", p)
	for _, user := range []string{"ann", "bob"} {
		res, err := p.Run(harness.WithIdentity(w.ctx, harness.Identity{Subject: user}), state{[]string{user + "'s mail"}}, mesh.WithRunID("r"))
		w.NoError(err)
		w.Equal([]string{user + " reads " + user + "'s mail"}, res.State.Log)
		w.NoError(w.store.Delete(w.ctx, "r"))
	}
}

func secondMapOfANodeSpreads(w *world) {
	p := w.deploy(chain(func(ctx context.Context, s state) (state, error) {
		s, err := spread(2, w.say)(ctx, s)
		if err != nil {
			return s, err
		}
		return spread(3, func(ctx context.Context, n string) (string, error) {
			offers, err := w.store.Documents(ctx, run.DocumentFilter{Space: "part"})
			if !slices.ContainsFunc(offers, func(offer run.Document) bool { return offer.Version > 1 }) {
				w.log.add(n)
			}
			return n, err
		})(ctx, s)
	}))
	w.start(w.ctx, p, nil)
	w.Empty(w.log.all(), "items that ran while no worker had claimed a part")
}

// A worker reads the whole journal for each place, which only many parts there are worth.
func TestLongRunKeepsItsSingleParts(t *testing.T) {
	t.Parallel()
	w := inMemory(t)
	isPart := func(ctx context.Context, _ string) (string, error) {
		offers, err := w.store.Documents(ctx, run.DocumentFilter{Space: "part"})
		return fmt.Sprint(len(offers) > 0), err
	}
	p := w.deploy(chain(spread(1, isPart), func(ctx context.Context, s state) (state, error) {
		_, err := mesh.Map(ctx, make([]int, 10_000), 1000, func(context.Context, int) (int, error) { return 0, nil })
		return s, err
	}, spread(1, isPart), spread(2, isPart)))
	w.Equal([]string{"true", "false", "true", "true"}, w.start(w.ctx, p, nil).State.Log)
}
