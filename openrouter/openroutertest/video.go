package openroutertest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// A second of video is billed as this many completion tokens.
const tokensPerSecond = 1000

// What every video model of the stand-in takes.
var (
	videoDurations   = []int{4, 6, 8}
	videoResolutions = []string{"720p", "1080p"}
	videoRatios      = []string{"16:9", "9:16"}
	videoSizes       = []string{"1280x720", "1920x1080"}
)

func jobModels() []Model {
	return []Model{
		{ID: "google/veo-3.1-lite", CompletionPrice: model.MustUSD("50"), Inputs: []model.Modality{"image"}, Outputs: []model.Modality{"video"}},
		{ID: "bytedance/seedance-2.0", CompletionPrice: model.MustUSD("100"), Inputs: []model.Modality{"image", "audio", "video"}, Outputs: []model.Modality{"video"}},
	}
}

func (m Model) perSecond() decimal.Decimal {
	return perToken(m.CompletionPrice).Mul(decimal.NewFromInt(tokensPerSecond))
}

func (s *Server) listVideoModels(*http.Request) (object, *apiError) {
	rows := []object{}
	for _, m := range s.models {
		if !slices.Contains(m.Outputs, "video") {
			continue
		}
		row := withNulls(object{
			"id": m.ID, "canonical_slug": cmp.Or(m.CanonicalSlug, m.ID), "name": m.ID, "description": description, "created": listedAt,
			"supported_durations": videoDurations, "supported_resolutions": videoResolutions, "supported_aspect_ratios": videoRatios,
			"supported_sizes": videoSizes, "generate_audio": true, "seed": true, "allowed_passthrough_parameters": []string{},
			"pricing_skus": object{"duration_seconds": m.perSecond().String()},
		}, "supported_frame_images", "upscale_factor", "creativity")
		if slices.Contains(m.Inputs, "image") {
			row["supported_frame_images"] = []string{"first_frame", "last_frame"}
		}
		// As on the service, some models have a price from which no bound follows.
		if slices.Contains(m.Inputs, "video") {
			row["pricing_skus"] = object{"video_tokens": perToken(m.CompletionPrice).String()}
		}
		rows = append(rows, row)
	}
	return object{"data": rows}, nil
}

type videoOrder struct {
	Model       string            `json:"model"`
	Prompt      string            `json:"prompt"`
	Frames      []json.RawMessage `json:"frame_images"`
	References  []json.RawMessage `json:"input_references"`
	Duration    int               `json:"duration"`
	AspectRatio string            `json:"aspect_ratio"`
	Resolution  string            `json:"resolution"`
	Size        string            `json:"size"`
	Audio       bool              `json:"generate_audio"`
	Seed        int               `json:"seed"`
	Callback    string            `json:"callback_url"`
	Provider    struct {
		Options object `json:"options"`
	} `json:"provider"`
}

func (o *videoOrder) check(m Model) error {
	switch {
	case !slices.Contains(m.Outputs, "video"):
		return fmt.Errorf("%s is not a video model", o.Model)
	case o.Prompt == "" && len(o.Frames)+len(o.References) == 0:
		return errors.New("a prompt or an image is required")
	case len(o.Frames) > 0 && !slices.Contains(m.Inputs, "image"):
		return fmt.Errorf("%s takes no frames", o.Model)
	}
	return errors.Join(among("duration", o.Duration, videoDurations), among("resolution", o.Resolution, videoResolutions),
		among("aspect_ratio", o.AspectRatio, videoRatios), among("size", o.Size, videoSizes))
}

func among[T comparable](name string, value T, supported []T) error {
	if value == *new(T) || slices.Contains(supported, value) {
		return nil
	}
	return fmt.Errorf("%s %v is not supported; supported are %v", name, value, supported)
}

func (s *Server) startVideo(w *responder, r *http.Request) *apiError {
	body, refusal := readBody(w, r)
	if refusal != nil {
		return refusal
	}
	s.jobs.calls.Add(1)
	var order videoOrder
	strict := json.NewDecoder(bytes.NewReader(body))
	strict.DisallowUnknownFields()
	err := strict.Decode(&order)
	m, _ := s.find(order.Model)
	price, overflow := money.Nearest(m.perSecond().Mul(decimal.NewFromInt(int64(cmp.Or(order.Duration, videoDurations[0])))))
	if refusal := s.screen(r, cmp.Or(err, order.check(m), overflow)); refusal != nil {
		return refusal
	}
	j := &job{Kind: "video", ID: s.jobID("job-"), Model: m.ID, Body: body}
	s.jobs.start(w, j, "pending", func() {
		if j.Cost = cmp.Or(j.course.Cost, price); j.course.Clips == nil {
			j.course.Clips = [][]byte{madeUpClip(order.Prompt)}
		}
		s.account.bill(&generation{id: "gen-" + j.ID, created: time.Now(),
			Model: m.ID, Provider: m.providers()[0], Cost: j.Cost, BYOK: j.course.BYOK, FinishReason: model.FinishStop})
		j.describe = j.describeVideo
	})
	return nil
}

func (j *job) describeVideo(status string) object {
	path := basePath + "/videos/" + j.ID
	answer := object{"id": j.ID, "polling_url": path, "status": status}
	if usage := j.usage(status); usage != nil {
		answer["usage"] = usage
	}
	if status != string(j.course.End) {
		return answer
	}
	if answer["generation_id"] = "gen-" + j.ID; j.course.End != model.JobCompleted {
		answer["error"] = j.course.Reason
		return answer
	}
	urls := make([]string, len(j.course.Clips))
	for i := range urls {
		urls[i] = fmt.Sprint(path, "/content?index=", i)
	}
	answer["unsigned_urls"] = urls
	return answer
}

// madeUpClip has the outer form of an MP4 file, with the prompt for its content.
func madeUpClip(prompt string) (file []byte) {
	for _, box := range []string{"ftypisom\x00\x00\x02\x00isom", "mdat" + "openroutertest: " + prompt} {
		file = append(binary.BigEndian.AppendUint32(file, uint32(4+len(box))), box...) //nolint:gosec // A body is far shorter.
	}
	return file
}

func (js *jobs) content(w *responder, r *http.Request) *apiError {
	var course Job
	var fault Fault
	var ready bool
	if err := js.with(r, func(j *job) {
		course, fault, ready = j.course, nextFault(&j.course.ContentFaults), j.status() == string(model.JobCompleted)
	}); err != nil {
		return err
	}
	switch i, err := strconv.Atoi(cmp.Or(r.URL.Query().Get("index"), "0")); {
	case !ready:
		return refuse(http.StatusBadRequest, "The job has not completed")
	case err != nil || i < 0 || i >= len(course.Clips):
		return refuse(http.StatusNotFound, "The job has no content at that index")
	case course.Storage != "" && fault == nil:
		http.Redirect(w, r, course.Storage, http.StatusFound)
	default:
		strike(w, fault, http.StatusOK, "video/mp4", string(course.Clips[i]))
	}
	return nil
}
