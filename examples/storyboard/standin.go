package main

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

// connect sets the service. Call stop when done, also after an error.
func (a *application) connect(ctx context.Context, tour bool) (stop func(), err error) {
	var standIn *openroutertest.Server
	a.cfg, stop = demo.Service(a.out, func(srv *openroutertest.Server) { standIn = srv })
	if standIn == nil {
		return stop, nil
	}
	standIn.Script(openroutertest.Say("A wide shot at dusk: " + a.idea + "."))
	job := openroutertest.Job{ID: "the-clip", Polls: 10}
	if tour {
		job.Polls, a.every = 3, 10*time.Millisecond
		standIn.ScriptJobs(job)
		return func() {
			fmt.Fprintf(a.out, "The stand-in's: $%s for %d chat, %d picture and %d video\n",
				standIn.Billed().Cost, len(standIn.Requests()), len(standIn.Operations()), len(standIn.Jobs()))
			standIn.Close()
		}, nil
	}

	// The service keeps its jobs, but the stand-in ends with each process. So that of a later
	// one is given the job again, behind the run's back.
	a.every = time.Second
	if _, absent := os.Stat(a.database()); absent == nil {
		standIn.ScriptJobs(openroutertest.Job{ID: job.ID})
		_, err = standIn.Client().VideoMaker().Start(ctx, model.VideoRequest{Model: "google/veo-3.1-lite", Prompt: a.idea})
	}
	standIn.ScriptJobs(job)
	return stop, err
}
