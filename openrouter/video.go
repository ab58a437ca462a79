package openrouter

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/agentmesh/agentmesh/model"
)

// VideoMaker returns the client for video, which is also [model.Capable]. Start holds each
// request against the service's list of video models, unless [Config.Preflight] is
// [PreflightNone]. The service takes no routing for video, so a restriction such as zero
// data retention refuses the request.
func (c *Client) VideoMaker() model.VideoMaker {
	return videoMaker{remote[model.VideoRequest, model.Clips]{c, videoJob, c.prepareVideo, c.lookAtVideo}}
}

type videoMaker struct {
	remote[model.VideoRequest, model.Clips]
}

func (v videoMaker) Capabilities(ctx context.Context, modelID string) (model.Capabilities, error) {
	m, err := v.client.videoListing(ctx, modelID)
	if err != nil {
		return model.Capabilities{}, err
	}
	return m.capabilities(), nil
}

func (v videoMaker) Poll(ctx context.Context, ticket model.Ticket) (model.Job[model.Clips], error) {
	job, err := v.remote.Poll(ctx, ticket)
	for i := 0; job.Result != nil && i < len(job.Result.Clips); i++ {
		job.Result.Clips[i] = model.Clip{Ticket: ticket, Index: i}
	}
	return job, err
}

type videoRequest struct {
	Model       string      `json:"model"`
	Prompt      string      `json:"prompt,omitempty"`
	Frames      []videoPart `json:"frame_images,omitempty"`
	References  []videoPart `json:"input_references,omitempty"`
	Duration    int         `json:"duration,omitempty"`
	AspectRatio string      `json:"aspect_ratio,omitempty"`
	Resolution  string      `json:"resolution,omitempty"`
	Size        string      `json:"size,omitempty"`
	Audio       *bool       `json:"generate_audio,omitempty"`
	Seed        *int        `json:"seed,omitempty"`
	Provider    steering    `json:"provider,omitempty"`
}

type videoPart struct {
	Type  string   `json:"type"`
	Frame string   `json:"frame_type,omitempty"`
	Image *wireURL `json:"image_url,omitempty"`
	Audio *wireURL `json:"audio_url,omitempty"`
	Video *wireURL `json:"video_url,omitempty"`
}

func (c *Client) prepareVideo(ctx context.Context, req model.VideoRequest) (*jobOrder, error) {
	wire, media, err := encodeVideo(req)
	if err != nil {
		return nil, invalid(err)
	}
	if wire.Provider, err = c.steer("video", req.Routing, req.ProviderOptions); err != nil {
		return nil, err
	}
	if c.cfg.Preflight != PreflightNone {
		if err := model.Preflight(ctx, videoMaker{remote[model.VideoRequest, model.Clips]{client: c}}, req); err != nil {
			return nil, err
		}
	}
	return &jobOrder{
		call:   model.Call{Model: req.Model, Bound: c.videoLimits(req).bound},
		prices: c.prices,
		target: c.base.JoinPath("videos").String(),
		encode: func(ctx context.Context) (body, error) { return encodeBody(ctx, wire, media) },
		facts:  url.Values{"model": {req.Model}},
	}, nil
}

func encodeVideo(req model.VideoRequest) (w *videoRequest, media attachments, err error) {
	switch {
	case req.Model == "":
		return nil, nil, unnamedModel()
	case req.Prompt == "" && req.FirstFrame == nil && req.LastFrame == nil && len(req.References) == 0:
		return nil, nil, errors.New("a video needs a Prompt, a frame or a reference")
	case req.Duration < 0 || req.Duration%time.Second != 0:
		return nil, nil, fmt.Errorf("the Duration %v is not a positive number of whole seconds", req.Duration)
	case req.Size != "" && (req.Resolution != "" || req.AspectRatio != ""):
		return nil, nil, errors.New("set either Size, or Resolution and AspectRatio")
	case req.MaxCost.Sign() < 0:
		return nil, nil, errors.New("MaxCost is negative")
	case len(req.References) > 0 && (req.FirstFrame != nil || req.LastFrame != nil):
		return nil, nil, failure(model.ErrUnsupported, "the service ignores References beside a frame; send one or the other")
	}
	w = &videoRequest{
		Model: req.Model, Prompt: req.Prompt, Duration: int(req.Duration / time.Second),
		AspectRatio: req.AspectRatio, Resolution: req.Resolution, Size: req.Size, Audio: req.Audio, Seed: req.Seed,
	}
	link := func(what string, m model.Media) *wireURL {
		address, unfit := media.url(m)
		if unfit != nil && err == nil {
			err = fmt.Errorf("%s: %w", what, unfit)
		}
		return &wireURL{URL: address}
	}
	if req.FirstFrame != nil {
		w.Frames = append(w.Frames, videoPart{Type: "image_url", Frame: "first_frame", Image: link("FirstFrame", *req.FirstFrame)})
	}
	if req.LastFrame != nil {
		w.Frames = append(w.Frames, videoPart{Type: "image_url", Frame: "last_frame", Image: link("LastFrame", *req.LastFrame)})
	}
	for i, part := range req.References {
		switch what := fmt.Sprint("reference ", i); p := part.(type) {
		case model.Image:
			if p.Detail != "" {
				return nil, nil, fmt.Errorf("%s: the service takes no Detail here", what)
			}
			w.References = append(w.References, videoPart{Type: "image_url", Image: link(what, p.Media)})
		case model.Audio:
			w.References = append(w.References, videoPart{Type: "audio_url", Audio: link(what, p.Media)})
		case model.Video:
			w.References = append(w.References, videoPart{Type: "video_url", Video: link(what, p.Media)})
		default:
			return nil, nil, fmt.Errorf("%s is a %T, and not an Image, Audio or Video", what, part)
		}
	}
	return w, media, err
}

// videoURL is built from the id, since the links in an answer may lead anywhere.
func (c *Client) videoURL(id string) string {
	return c.base.JoinPath("videos", url.PathEscape(id)).String()
}

type videoState struct {
	jobState
	Generation string   `json:"generation_id"`
	URLs       []string `json:"unsigned_urls"`
}

func (c *Client) lookAtVideo(ctx context.Context, name jobName) (job model.Job[model.Clips], err error) {
	s, err := lookAt(ctx, c, c.videoURL(name.id), name.id, func(s *videoState) *jobState { return &s.jobState })
	if err != nil {
		return job, err
	}
	// The service does not say that a failed video is free, so that is looked up too.
	job = jobOf[model.Clips](c, &s.jobState, 1, false)
	receipt := model.Receipt{Usage: job.Usage, ID: s.Generation, Model: name.facts.Get("model")}
	if job.Status.Ended() && job.Usage.UnpricedCalls > 0 && s.Generation != "" {
		c.lookUpBill(ctx, s.Generation, &receipt)
		job.Usage = receipt.Usage
	}
	if job.Status == model.JobCompleted {
		// The content endpoint serves the first clip whether or not it is listed.
		job.Result = &model.Clips{Clips: make([]model.Clip, max(len(s.URLs), 1)), Receipt: receipt}
	}
	return job, nil
}
