package middleware_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/model/middleware"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestAWaitThatWasGivenUpIsTakenUpByAReplay(t *testing.T) {
	s, passes := start(t), 0
	s.ScriptJobs(openroutertest.Job{Polls: 1})
	op := must(middleware.Operation(model.Await(s.client.VideoMaker(), model.Polling{Timeout: 1}), middleware.Retry(quickly)))
	res := interrupted(t.Context(), t, func(ctx context.Context) (string, model.Usage, error) {
		clips, err := op.Do(ctx, sunset)
		if passes++; passes == 1 {
			require.ErrorAs(t, err, new(*model.JobError))
			err = errCrash
		}
		return "", clips.Usage, err
	})
	require.Len(t, s.Jobs(), 1)
	require.Equal(t, s.Billed(), res.State.Usage)
	require.Equal(t, s.Billed(), res.Usage)
}

func TestAJobThatFailedIsReplayedWithItsType(t *testing.T) {
	s := start(t)
	s.ScriptJobs(openroutertest.Job{End: model.JobFailed, Reason: "No."})
	op := must(middleware.Operation(model.Await(s.client.VideoMaker(), eagerly), middleware.Retry(middleware.RetryConfig{})))
	var seen []*model.JobError
	interrupted(t.Context(), t, func(ctx context.Context) (string, model.Usage, error) {
		_, err := op.Do(ctx, sunset)
		failed, _ := errors.AsType[*model.JobError](err)
		if seen = append(seen, failed); len(seen) == 1 {
			return "", model.Usage{}, errCrash
		}
		return "", model.Usage{}, nil
	})
	require.Equal(t, "No.", seen[0].Reason)
	require.Equal(t, seen[0], seen[1])
}

func TestABreakerDoesNotSendAResumedJobElsewhere(t *testing.T) {
	s, passes := start(t), 0
	s.ScriptJobs(openroutertest.Job{Polls: 1})
	var refusals int
	down := middleware.Around(func(ctx context.Context, next func(context.Context) error) error {
		if passes == 2 && refusals == 0 {
			refusals++
			return errBusy
		}
		return next(ctx)
	})
	videos := model.Await(s.client.VideoMaker(), model.Polling{Timeout: 1})
	op := must(middleware.Operation(videos, middleware.Failover(videos, middleware.FailoverConfig{}), middleware.Retry(quickly), down))
	interrupted(t.Context(), t, func(ctx context.Context) (string, model.Usage, error) {
		passes++
		_, err := op.Do(ctx, sunset)
		if passes == 1 {
			return "", model.Usage{}, errCrash
		}
		require.ErrorIs(t, err, errBusy)
		return "", model.Usage{}, nil
	})
	require.Len(t, s.Jobs(), 1)
}

func TestStartsAreReplayedInAnyOrder(t *testing.T) {
	s, prompts := start(t), []string{"dawn", "dusk"}
	videos := must(middleware.Remote(s.client.VideoMaker(), []middleware.Layer{middleware.Retry(quickly)}, nil))
	interrupted(t.Context(), t, func(ctx context.Context) (string, model.Usage, error) {
		for _, prompt := range prompts {
			if _, err := videos.Start(ctx, model.VideoRequest{Model: sunset.Model, Prompt: prompt}); err != nil {
				return "", model.Usage{}, err
			}
		}
		if slices.Reverse(prompts); prompts[0] == "dusk" {
			return "", model.Usage{}, errCrash
		}
		return "", model.Usage{}, nil
	})
	require.Len(t, s.Jobs(), 2)
}

func TestAJobThatARetriedNodeTakesOverCountsOnce(t *testing.T) {
	s := start(t)
	videos := model.Await(must(middleware.Remote(s.client.VideoMaker(), nil, nil)), eagerly)
	op, attempts := must(middleware.Operation(model.FanOut(videos, 1), middleware.OneOutcomeEach())), 0
	g := mesh.NewGraph[int]()
	g.AddFunc("film", func(ctx context.Context, _ int) (int, error) {
		_, err := op.Do(ctx, []model.VideoRequest{sunset})
		if attempts++; attempts == 1 {
			err = errBusy
		}
		return 0, err
	}, mesh.Retry(mesh.RetryConfig{MaxAttempts: 2, InitialDelay: 1}))
	g.AddEdge(mesh.Start, "film")
	g.AddEdge("film", mesh.End)
	res, err := must(g.Compile("p")).Run(capped(t.Context(), "1"), 0)
	require.NoError(t, err)
	require.Len(t, s.Jobs(), 1)
	require.Equal(t, s.Billed(), res.Usage)
}

func TestARemoteThatPassesNoGateIsCountedOrRefused(t *testing.T) {
	remote := &jobs[int, model.Clips]{polled: model.Job[model.Clips]{Status: model.JobCompleted, Result: &model.Clips{}, Usage: cent}}
	op := must(middleware.Operation(model.Await(remote, eagerly)))
	_, err := op.Do(capped(t.Context(), "1"), 0)
	require.ErrorContains(t, err, "states no bound")
	require.Zero(t, remote.bought)

	ctx := harness.WithBudget(t.Context(), harness.Budget{MaxModelCalls: 1})
	require.Equal(t, cent, must(op.Do(ctx, 0)).Usage)
	require.Equal(t, cent, harness.Spent(ctx).Usage)
}

func TestAJobOfUnknownStatusIsNotBoughtAgain(t *testing.T) {
	remote := &jobs[int, int]{polled: model.Job[int]{Status: "queued"}}
	_, err := must(middleware.Operation(model.Await(remote, eagerly), middleware.Retry(quickly))).Do(t.Context(), 0)
	require.ErrorContains(t, err, `unknown status "queued"`)
	require.Equal(t, 1, remote.bought)
}
