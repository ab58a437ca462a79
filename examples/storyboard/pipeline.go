package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

// Board is the state of a run.
type Board struct {
	Idea, Shot string
	Still      model.Media
	Clip       model.Clip
	File       string
}

type studio struct {
	client  *openrouter.Client
	polling model.Polling
}

func (s studio) pipeline(options ...mesh.Option) (*mesh.Pipeline[Board], error) {
	g := mesh.NewGraph[Board]()
	g.AddFunc("write", s.write)
	g.AddFunc("draw", s.draw)
	// A retry waits for the job of the attempt before, as a resume does.
	g.AddFunc("film", s.film, mesh.Retry(mesh.RetryConfig{MaxAttempts: 2}))
	g.AddFunc("save", s.save)
	g.AddEdge(mesh.Start, "write")
	g.AddEdge("write", "draw")
	g.AddEdge("draw", "film")
	g.AddEdge("film", "save")
	g.AddEdge("save", mesh.End)
	return g.Compile("storyboard", options...)
}

func (s studio) write(ctx context.Context, b Board) (Board, error) {
	resp, err := s.client.Complete(ctx, model.Request{Messages: []model.Message{
		model.System("Describe one shot of a film about the user's idea, in one sentence."),
		model.User(b.Idea),
	}})
	b.Shot = resp.Message.Text()
	return b, err
}

func (s studio) draw(ctx context.Context, b Board) (Board, error) {
	drawn, err := s.client.ImageMaker().Do(ctx, model.ImageRequest{
		Model: "bytedance-seed/seedream-4.5", Prompt: b.Shot, AspectRatio: "16:9", MaxCost: model.MustUSD("0.10"),
	})
	if err == nil {
		b.Still = drawn.Images[0]
	}
	return b, err
}

func (s studio) film(ctx context.Context, b Board) (Board, error) {
	videos := s.client.VideoMaker()
	job, err := videos.Start(ctx, model.VideoRequest{
		Model: "google/veo-3.1-lite", Prompt: b.Shot, FirstFrame: &b.Still,
		Duration: 4 * time.Second, AspectRatio: "16:9", Resolution: "720p",
	})
	if err != nil {
		return b, err
	}
	if job, err = model.Wait(ctx, videos, job.Ticket, s.polling); err != nil {
		return b, err
	}
	b.Clip = job.Result.Clips[0]
	return b, nil
}

// save gives the file its name only once it is whole.
func (s studio) save(ctx context.Context, b Board) (Board, error) {
	file, err := os.Create(b.File + ".part")
	if err != nil {
		return b, err
	}
	defer os.Remove(file.Name())
	_, err = s.client.Download(ctx, b.Clip, file)
	if err = errors.Join(err, file.Close()); err != nil {
		return b, err
	}
	return b, os.Rename(file.Name(), b.File)
}
