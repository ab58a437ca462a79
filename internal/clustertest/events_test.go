package clustertest_test

import (
	"context"
	"fmt"
	"net/http"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/serve"
)

func (w *world) writer() func(context.Context, string) (string, error) {
	a, err := agent.New(w.chat, agent.Config{Name: "writer"})
	w.NoError(err)
	return func(ctx context.Context, n string) (string, error) {
		res, err := a.Run(ctx, agent.Task{Description: "Write " + n})
		return res.Output, err
	}
}

func streamHasTheEventsOfParts(w *world) {
	var observed [2]tally
	declare := func() *mesh.Graph[state] { return chain(w.saying("first"), spread(4, w.writer())) }
	hosted := func(seen *tally) mesh.Option {
		return mesh.WithHost(run.NewHost(run.Hooks{Observe: func(_ context.Context, e run.Event) { seen.add(string(e.Kind) + " " + e.Path) }}))
	}
	stream := func(p *mesh.Pipeline[state]) map[string][]string {
		byPath := map[string][]string{}
		var spent model.Usage
		for e, err := range p.Stream(w.ctx, state{}) {
			w.NoError(err)
			byPath[e.Path] = append(byPath[e.Path], fmt.Sprint(e.Kind, e.Name, e.Agent, e.Text, e.Index, e.Usage, e.Replayed))
			if e.Kind == run.ModelCalled {
				spent = spent.Add(e.Usage)
				w.Equal(e.Exchange.Messages[0].Text(), e.Exchange.Answer.Text())
			}
			if res, ok := mesh.ResultOf[state](e); ok {
				w.Len(res.State.Log, 5)
				w.Equal(res.Usage.Cost, spent.Cost)
			}
		}
		return byPath
	}
	alone, err := declare().Compile("p", hosted(&observed[0]))
	w.NoError(err)
	want := stream(alone)
	w.Equal(want, stream(w.deploy(declare(), hosted(&observed[1]))))
	w.Len(want["p/b/3"], 2)
	w.until(func() bool { return len(observed[1].all()) >= len(observed[0].all()) })
	w.ElementsMatch(observed[0].all(), observed[1].all(), "the logs of all processes have each event once")
}

func serverWorksUnchanged(w *world) {
	write := w.writer()
	// Each process has its own pipeline and server, as the replicas of a service do.
	process := func() (*mesh.Pipeline[state], *serve.Client) {
		p := w.compile(chain(spread(3, write), func(ctx context.Context, s state) (state, error) {
			answer, err := harness.Ask[string](ctx, "Go on?", 0)
			return s.with(answer), err
		}))
		server, err := serve.New(w.ctx, serve.Config{
			Endpoints: []serve.Endpoint{serve.Pipeline(p)}, Budget: harness.Budget{MaxCost: model.MustUSD("1")},
			Identify: func(*http.Request) (harness.Identity, error) { return harness.Identity{}, errBoom },
			Permit:   func(harness.Identity) serve.Permissions { return serve.Permissions{Approve: true, Inspect: true} },
			OnError:  func(err error) { w.faults.add(err.Error()) },
		})
		w.NoError(err)
		w.Cleanup(func() { w.NoError(server.Close()) })
		client, err := server.ClientFor(harness.Identity{Subject: "ann"})
		w.NoError(err)
		return p, client
	}
	_, front := process()
	begin := func() string {
		started, err := front.Start(w.ctx, "p", serve.StartRequest{Input: []byte("{}")})
		w.NoError(err)
		return started.ID
	}
	id := begin() // while there is no worker yet
	for _, name := range []string{"x", "y"} {
		p, _ := process()
		w.hire(name, p)
	}
	report, err := front.Wait(w.ctx, id)
	w.NoError(err)
	w.Equal(run.Paused, report.Status)
	_, err = front.Decide(w.ctx, report.Pauses[0].ID, serve.Decision{Answer: []byte(`"yes"`)})
	w.NoError(err)

	var spent model.Usage
	var last int64
	for e, err := range front.Events(w.ctx, id, 0) {
		w.NoError(err)
		if e.ID != 0 {
			last++
			w.Equal(last, e.ID)
		}
		if e.Kind == run.ModelCalled {
			spent = spent.Add(e.Usage)
			exchange, err := front.Exchange(w.ctx, id, e.ID)
			w.NoError(err)
			w.Len(exchange.Messages, 1)
		}
	}
	report, err = front.Report(w.ctx, id)
	w.NoError(err)
	w.JSONEq(`{"Log": ["Write 0", "Write 1", "Write 2", "yes"]}`, string(report.Output))
	w.Equal(w.service.Billed().Cost, spent.Cost)
	w.Equal(spent, report.Usage)

	id = begin()
	_, err = front.Wait(w.ctx, id)
	w.NoError(err)
	_, err = front.Cancel(w.ctx, id)
	w.NoError(err)
	report, err = front.Wait(w.ctx, id)
	w.NoError(err)
	w.Equal(run.Cancelled, report.Status)
	w.Empty(w.faults.all())
}
