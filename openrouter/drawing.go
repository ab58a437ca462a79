package openrouter

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

type wireImage struct {
	Data string `json:"b64_json"`
	MIME string `json:"media_type"`
}

// imageAnswer is a plain response or one event of a stream.
type imageAnswer struct {
	signature
	Images []wireImage `json:"data"`

	wireImage
	Type     string `json:"type"`
	Revision int    `json:"partial_image_index"`
	Text     string `json:"text"`
	Phase    string `json:"phase"`
}

func (w wireImage) media() (model.Media, error) {
	data, err := base64.StdEncoding.DecodeString(w.Data)
	if err != nil || len(data) == 0 {
		return model.Media{}, misfit("a picture is empty, or is not base64")
	}
	mime := cmp.Or(strings.Clone(w.MIME), http.DetectContentType(data))
	if w.MIME == "" && strings.HasPrefix(mime, "text/") && bytes.Contains(data, []byte("<svg")) {
		mime = "image/svg+xml"
	}
	return model.Media{MIME: mime, Data: data}, nil
}

// drawing accumulates one attempt. Only a finished picture is billed, so it keeps track of
// whether there can have been one.
type drawing struct {
	*trip[model.Images]
	reply *reply
	most  int

	images []model.Media
	bills  int
	// finished says that a picture has come, and arriving that one may be on its way.
	finished, arriving bool
	failed, left       bool
}

func (d *drawing) Read(p []byte) (int, error) {
	n, err := d.reply.Read(p)
	if n > 0 && d.reply.isEventStream() {
		d.arriving = p[n-1] != '\n'
	} else if len(bytes.TrimSpace(p[:n])) > 0 {
		d.arriving = true
	}
	return n, err
}

func (d *drawing) read(ctx context.Context) (err error) {
	if d.reply.isEventStream() {
		err = readEventsOf(d.reply, d, func(event *imageAnswer) error { return d.add(ctx, event) })
		if len(d.images) >= d.most {
			err = nil // all that was paid for is here, however the stream ended
		}
	} else {
		var whole imageAnswer
		if err = readAnswer(d.reply, d, &whole); err == nil {
			err = d.finish(&whole, whole.Images...)
		}
	}
	cancelled := d.left || err != nil && ctx.Err() != nil
	d.free = !d.finished && (d.failed || cancelled && !d.arriving)
	d.result.Images = d.images // paid for, whatever came after them
	if e, ok := errors.AsType[*model.Error](err); ok && len(d.images) > 0 {
		e.Retryable = false // that would buy them again
	}
	if err != nil && !d.failed && d.bills > 0 && d.reply.isEventStream() {
		d.result.Usage.UnpricedCalls = 1 // more may have been finished since the last bill
	}
	switch {
	case d.left:
		return errAbandoned
	case err == nil && len(d.images) == 0:
		return noAnswer("picture")
	}
	return err
}

func (d *drawing) add(ctx context.Context, event *imageAnswer) error {
	if !d.left {
		d.reply.progress()
	}
	piece := model.Piece[model.Images]{Item: len(d.images)}
	switch kind := strings.TrimPrefix(event.Type, "image_generation."); {
	case kind == "completed":
		return d.finish(event, event.wireImage)
	case kind == "error" || event.Error != nil:
		event.Error = cmp.Or(event.Error, &wireError{Message: "the provider failed, and gave no reason"})
		return d.finish(event)
	case d.listener == nil || d.left:
		return nil
	case kind == "partial_image":
		preview, err := event.media()
		if err != nil {
			return nil //nolint:nilerr // the picture itself may yet be good
		}
		piece.Preview, piece.Revision = &preview, event.Revision
	case kind == "text_chunk" && event.Phase == "content" && event.Text != "":
		piece.Text = event.Text
	default:
		return nil
	}
	// The picture may have been finished, and billed, while the caller held the preview.
	// So a caller who leaves waits for what has been sent already.
	if d.left = d.show(piece) != nil; d.left {
		d.reply.patience = drainTimeout
	}
	if ctx.Err() != nil {
		d.finished = true // there is no telling
	}
	return nil
}

func (d *drawing) finish(answer *imageAnswer, images ...wireImage) error {
	if answer.Usage != nil {
		d.bills++
	} else if d.bills > 0 && len(images) > 0 {
		d.bills++ // a picture that the last bill may not cover
	}
	d.finished = d.finished || len(images) > 0
	if err := answer.sign(&d.result.Receipt); err != nil {
		d.failed = true
		return err
	}
	for _, image := range images {
		m, err := image.media()
		if err != nil {
			return err
		}
		d.images = append(d.images, m)
	}
	return nil
}
