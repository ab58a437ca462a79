package durabletest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	ort "github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
)

var (
	// The bound of sunset is $0.2, and cheaply costs less.
	sunset  = model.VideoRequest{Model: "google/veo-3.1-lite", Prompt: "A sunset", Duration: 4 * time.Second}
	cheaply = model.Usage{ModelCalls: 1, Cost: model.MustUSD("0.15")}
	eagerly = model.Polling{Interval: time.Millisecond}
	thrice  = mesh.Retry(mesh.RetryConfig{MaxAttempts: 3, InitialDelay: time.Millisecond})
)

func film(client *openrouter.Client, polling model.Polling) step {
	return func(ctx context.Context, s state) (state, error) {
		clips, err := model.Await(client.VideoMaker(), polling).Do(ctx, sunset)
		return s.with(clips.ID), err
	}
}

func startFilm(client *openrouter.Client) step {
	return func(ctx context.Context, s state) (state, error) {
		job, err := client.VideoMaker().Start(ctx, sunset)
		return s.with(string(job.Ticket)), err
	}
}

func awaitFilm(client *openrouter.Client) step {
	return func(ctx context.Context, s state) (state, error) {
		_, err := model.Wait(ctx, client.VideoMaker(), model.Ticket(s.Log[0]), eagerly)
		return s, err
	}
}

func studio(store run.Store) harness.NamedBudget {
	return harness.NamedBudget{Store: store, Name: "studio", MaxCost: model.MustUSD("5")}
}

func capped(ctx context.Context, store run.Store) context.Context {
	return harness.WithNamedBudget(harness.WithBudget(ctx, harness.Budget{MaxCost: model.MustUSD("0.5")}), studio(store))
}

func requireBooks(t *testing.T, store run.Store, res mesh.Result[state], want model.Usage, held string) {
	t.Helper()
	require.Equal(t, want.String(), res.Usage.String())
	info, err := store.Run(t.Context(), "r")
	require.NoError(t, err)
	require.Equal(t, want.String(), info.Usage.String())
	spent, err := studio(store).Spent(t.Context())
	require.NoError(t, err)
	require.Equal(t, want.String(), spent.Usage.String())
	require.Equal(t, held+" 0", spent.Held.String()+" "+spent.Reserved.String())
}

// filmAt is the pipeline of a process that is to be killed.
func filmAt(cfg openrouter.Config, store run.Store) (*mesh.Pipeline[state], error) {
	client, err := openrouter.New(cfg)
	if err != nil {
		return nil, err
	}
	return chain(startFilm(client), awaitFilm(client), awaitFilm(client)).Compile("p", mesh.WithStore(store), mesh.WithLease(shortLease))
}

func (j job) film(ctx context.Context, store run.Store) error {
	p, err := filmAt(openrouter.Config{BaseURL: j.Service, APIKey: j.Key}, store)
	if err == nil {
		_, err = p.Run(capped(ctx, store), state{}, mesh.WithRunID("r"))
	}
	return err
}

func TestAProcessIsKilledAtEachBoundaryOfAJob(t *testing.T) {
	t.Parallel()
	boundary, paused := 1, 0
	for killed := true; killed; boundary++ {
		require.True(t, t.Run(strconv.Itoa(boundary), func(t *testing.T) {
			srv, dsn := ort.Start(t), sqlite(t)
			store := open(t, dsn)
			srv.ScriptJobs(ort.Job{Polls: 2, Cost: cheaply.Cost})
			cmd, out := job{DSN: dsn, Service: srv.Config().BaseURL, Key: srv.Config().APIKey, Do: "film", Boundary: boundary}.command(t)
			err := cmd.Run()
			if killed = out.String() == "killed"; !killed {
				require.NoError(t, err, out)
			}
			cfg := srv.Config()
			p, err := filmAt(cfg, store)
			require.NoError(t, err)
			res, err := p.Resume(t.Context(), "r")
			want := cheaply
			if bought := srv.Jobs(); errors.Is(err, run.ErrPaused) {
				paused++
				decision := approved
				if len(bought) > 0 {
					decision = harness.Decision{Answer: json.RawMessage(`"video/` + bought[0].ID + `"`)}
				} else {
					want = want.Add(model.Usage{ModelCalls: 1, UnpricedCalls: 1})
				}
				decide(t, store, openPauses(t, store, 1)[0], decision)
				res, err = p.Resume(t.Context(), "r")
			}
			require.NoError(t, err)
			require.Len(t, srv.Jobs(), 1)
			require.Equal(t, want, res.Usage)
			require.Equal(t, want, resume(t, p, nil).Usage, "as the journal has it")
			spent, err := studio(store).Spent(t.Context())
			require.NoError(t, err)
			require.Equal(t, cheaply, spent.Usage) // the stake of a start that was never sent is yet to expire
			require.Equal(t, "0", spent.Held.String())
		}))
	}
	require.Greater(t, boundary, 14)
	require.Equal(t, 2, paused, "just before the request, and just after")
}

func TestWaitingSuspendsAtAHandOverAndPollsAreNotRecorded(t *testing.T) {
	store, srv, host := begin(t), ort.Start(t), run.NewHost()
	srv.ScriptJobs(ort.Job{Polls: 30, Cost: cheaply.Cost})
	hourly := model.Polling{Interval: time.Hour, OnProgress: func(model.Progress) { host.HandOver() }}
	ctx := capped(t.Context(), store)
	res := start(ctx, t, compile(t, store, chain(film(srv.Client(), hourly)), mesh.WithHost(host)), run.ErrSuspended)
	requireBooks(t, store, res, model.Usage{ModelCalls: 1, UnpricedCalls: 1}, "0.2")

	var inside harness.Spending
	p := compile(t, store, chain(film(srv.Client(), eagerly), do(func(ctx context.Context) error { inside = harness.Spent(ctx); return nil })))
	requireBooks(t, store, resume(t, p, nil), cheaply, "0")
	for _, spent := range []harness.Spending{inside, harness.Spent(ctx)} {
		require.Equal(t, cheaply, spent.Usage)
		require.Equal(t, "0", spent.Held.String())
	}
	require.Len(t, srv.Jobs(), 1)
	entries, err := store.Entries(t.Context(), "r", 0)
	require.NoError(t, err)
	require.Less(t, len(entries), 15)
}

func TestAResumedRunStillHoldsItsJobAndPollsItWhenShort(t *testing.T) {
	store, srv := begin(t), ort.Start(t)
	srv.ScriptJobs(ort.Job{Held: true, Cost: model.MustUSD("0.05")})
	p := compile(t, store, chain(startFilm(srv.Client()), do(cutOff()), film(srv.Client(), eagerly)))
	start(harness.WithBudget(t.Context(), harness.Budget{MaxCost: model.MustUSD("0.3")}), t, p, run.ErrSuspended)
	_, err := p.Resume(t.Context(), "r")
	require.ErrorContains(t, err, "$0.1 of $0.3 is left")
	srv.ReleaseJobs()
	require.Equal(t, model.Usage{ModelCalls: 2, Cost: model.MustUSD("0.25")}, resume(t, p, nil).Usage)
}

func TestALostStartPausesTheRun(t *testing.T) {
	lost := model.Usage{ModelCalls: 1, UnpricedCalls: 1}
	for name, c := range map[string]struct {
		decision harness.Decision
		err      error
		usage    model.Usage
		held     string
		jobs     int
	}{
		"found":    {harness.Decision{Answer: json.RawMessage(`"video/job-1"`)}, nil, cheaply, "0", 1},
		"again":    {approved, nil, lost.Add(cheaply), "0.2", 2},
		"given up": {harness.Decision{}, model.ErrOutcomeUnknown, lost, "0.2", 1},
	} {
		t.Run(name, func(t *testing.T) {
			store, srv := begin(t), ort.Start(t)
			srv.ScriptJobs(ort.Job{StartFault: ort.Drop{}, Cost: cheaply.Cost}, ort.Job{Cost: cheaply.Cost})
			p := compile(t, store, chain(film(srv.Client(), eagerly)), mesh.WithNodeDefaults(thrice))
			start(capped(t.Context(), store), t, p, run.ErrPaused)
			resume(t, p, run.ErrPaused)
			decide(t, store, openPauses(t, store, 1)[0], c.decision)
			requireBooks(t, store, resume(t, p, c.err), c.usage, c.held)
			require.Len(t, srv.Jobs(), c.jobs)
		})
	}
}

func TestARetryGetsTheJobOfTheAttemptBefore(t *testing.T) {
	store := begin(t)
	unreachable := ort.Job{PollFaults: []ort.Fault{ort.HTTPError{Status: 404}}}
	for name, c := range map[string]struct {
		course ort.Job
		around func(film step) step
		jobs   int
	}{
		"a failed poll":        {unreachable, func(film step) step { return film }, 1},
		"two equal requests":   {unreachable, func(film step) step { return within(film, film) }, 2},
		"a failure afterwards": {ort.Job{}, func(film step) step { return within(film, do(firstTime(errBoom))) }, 1},
		"a job that failed":    {ort.Job{End: model.JobFailed}, func(film step) step { return film }, 2},
		"an inner pipeline": {unreachable, func(film step) step {
			p := inner(t, chain(film))
			return func(ctx context.Context, s state) (state, error) {
				res, err := p.Run(ctx, s)
				return res.State, err
			}
		}, 1},
	} {
		for _, options := range [][]mesh.Option{nil, {mesh.WithStore(store)}} {
			srv := ort.Start(t)
			srv.ScriptJobs(c.course)
			p, err := chain(c.around(film(srv.Client(), eagerly))).Compile("p", append(options, mesh.WithNodeDefaults(thrice))...)
			require.NoError(t, err)
			res, err := p.Run(t.Context(), state{})
			require.NoError(t, err, name)
			require.Len(t, srv.Jobs(), c.jobs, name)
			require.Equal(t, model.Usage{ModelCalls: c.jobs, Cost: srv.Billed().Cost}, res.Usage, name)
		}
	}
}

func TestARetryAfterAResumeGetsTheJobToo(t *testing.T) {
	store, srv := begin(t), ort.Start(t)
	srv.ScriptJobs(ort.Job{Cost: cheaply.Cost})
	var script []error
	next := do(func(context.Context) (err error) { err, script = script[0], script[1:]; return err })
	stop := &run.SuspendedError{Err: errBoom}
	script = []error{nil, errBoom, stop, nil, stop, nil, errBoom, nil, nil}
	p := compile(t, store, chain(within(next, startFilm(srv.Client()), next, awaitFilm(srv.Client()))), mesh.WithNodeDefaults(thrice))
	start(capped(t.Context(), store), t, p, run.ErrSuspended)
	resume(t, p, run.ErrSuspended)
	requireBooks(t, store, resume(t, p, nil), cheaply, "0")
	require.Len(t, srv.Jobs(), 1)
}

func TestWithoutAJournalARetrySendsNeitherALostStartNorAnotherRequest(t *testing.T) {
	t.Parallel()
	srv, twice := ort.Start(t), mesh.WithNodeDefaults(mesh.Retry(mesh.RetryConfig{MaxAttempts: 2, InitialDelay: time.Millisecond}))
	srv.ScriptJobs(ort.Job{StartFault: ort.Drop{}})
	_, err := inner(t, chain(film(srv.Client(), eagerly)), twice).Run(t.Context(), state{})
	require.ErrorIs(t, err, model.ErrOutcomeUnknown)

	req := sunset
	_, err = inner(t, chain(do(func(ctx context.Context) error {
		req.Prompt += "!"
		_, err := srv.Client().VideoMaker().Start(ctx, req)
		return errors.Join(err, errBoom)
	})), twice).Run(t.Context(), state{})
	require.ErrorContains(t, err, "still running")
	require.Len(t, srv.Jobs(), 2)
}

func TestResumingARunThatFailedWithItsJobBuysAnother(t *testing.T) {
	store, srv := begin(t), ort.Start(t)
	srv.ScriptJobs(ort.Job{End: model.JobFailed}, ort.Job{Cost: cheaply.Cost})
	p := compile(t, store, chain(film(srv.Client(), eagerly)))
	res, err := p.Run(capped(t.Context(), store), state{}, mesh.WithRunID("r"))
	require.ErrorContains(t, err, "ended as failed")
	requireBooks(t, store, res, model.Usage{ModelCalls: 1, Cost: model.MustUSD("0")}, "0")
	requireBooks(t, store, resume(t, p, nil), cheaply.Add(model.Usage{ModelCalls: 1}), "0")
}

func TestAReplayThatAsksForAnotherJobDiverges(t *testing.T) {
	store, srv, req := begin(t), ort.Start(t), sunset
	p := compile(t, store, chain(within(do(func(ctx context.Context) error {
		req.Prompt += "!"
		_, err := srv.Client().VideoMaker().Start(ctx, req)
		return err
	}), do(cutOff()))))
	start(t.Context(), t, p, run.ErrSuspended)
	_, err := p.Resume(t.Context(), "r")
	require.ErrorContains(t, err, "diverges")
	require.Len(t, srv.Jobs(), 1)
}

func TestAReplayedFanOutHasEqualRequestsAtTheirOwnIndexes(t *testing.T) {
	store, srv := begin(t), ort.Start(t)
	var mu sync.Mutex
	var seen [][]string
	p := compile(t, store, chain(within(do(func(ctx context.Context) error {
		batch, err := model.FanOut(model.Await(srv.Client().VideoMaker(), eagerly), 8).Do(ctx, []model.VideoRequest{sunset, sunset, sunset, sunset, sunset, sunset})
		var ids []string
		for _, item := range batch.Items {
			ids = append(ids, fmt.Sprint(item.Result.ID, item.Err))
		}
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, ids)
		return err
	}), do(cutOff()))))
	start(t.Context(), t, p, run.ErrSuspended)
	require.Equal(t, model.Usage{ModelCalls: 6, Cost: model.MustUSD("1.2")}, resume(t, p, nil).Usage)
	require.Equal(t, seen[0], seen[1])
}

func TestABatchIsResumedAndCanBeKeptInTheState(t *testing.T) {
	store, srv := begin(t), echo(t)
	srv.ScriptJobs(ort.Job{Missing: []int{1}})
	type answers = model.Batch[model.Response]
	during, after := cutOff(), cutOff()
	g := mesh.NewGraph[answers]()
	g.AddFunc("ask", func(ctx context.Context, _ answers) (answers, error) {
		hi := model.Request{Messages: []model.Message{model.User("Hi")}}
		batch, err := model.Await(srv.Client().ChatBatcher(), eagerly).Do(ctx, []model.Request{hi, hi})
		return batch, errors.Join(err, during(ctx))
	})
	g.AddFunc("keep", func(ctx context.Context, a answers) (answers, error) { return a, after(ctx) })
	g.AddEdge(mesh.Start, "ask")
	g.AddEdge("ask", "keep")
	g.AddEdge("keep", mesh.End)
	p := compile(t, store, g)

	res, err := p.Run(capped(t.Context(), store), answers{}, mesh.WithRunID("r"))
	for range 2 {
		require.ErrorIs(t, err, run.ErrSuspended)
		res, err = p.Resume(t.Context(), "r")
	}
	require.NoError(t, err)
	require.Len(t, srv.Jobs(), 1)
	require.Equal(t, srv.Billed(), res.Usage)
	require.Equal(t, "Hi", res.State.Items[0].Result.Message.Text())
	require.ErrorIs(t, res.State.Items[1].Err, model.ErrBadResponse)
}
