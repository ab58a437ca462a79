package openroutertest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"net/http"
	"slices"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/model"
)

// pictureTokens makes a price for a picture of a model's CompletionPrice.
const pictureTokens = 1000

var pictureRatios = []string{"1:1", "16:9", "9:16", "4:3", "3:4", "3:2", "2:3"}

func (s *Server) listImageOffers(r *http.Request) (object, *apiError) {
	id := r.PathValue("author") + "/" + r.PathValue("slug")
	m, ok := s.find(id)
	if !ok || !slices.Contains(m.outputs(), "image") {
		return nil, refuse(http.StatusNotFound, "Image model %s not found%s", id, s.hint(id))
	}
	oneOf := func(values ...string) object { return object{"type": "enum", "values": values} }
	between := func(least, most int) object { return object{"type": "range", "min": least, "max": most} }
	references := 0
	if slices.Contains(m.Inputs, "image") {
		references = 14
	}
	each, _ := perToken(m.CompletionPrice).Mul(decimal.NewFromInt(pictureTokens)).Float64()
	prompt, _ := perToken(m.PromptPrice).Float64()
	var offers []object
	for _, provider := range m.providers() {
		offers = append(offers, object{
			"provider_name": provider, "provider_slug": slug(provider), "provider_tag": slug(provider),
			"supports_streaming": true, "allowed_passthrough_parameters": []string{},
			"supported_parameters": object{
				"aspect_ratio": oneOf(pictureRatios...), "resolution": oneOf("1K", "2K"), "output_format": oneOf("png", "jpeg"),
				"n": between(1, 4), "input_references": between(0, references), "seed": object{"type": "boolean"},
			},
			"pricing": []object{
				{"billable": "output_image", "unit": "image", "cost_usd": each},
				{"billable": "input_text", "unit": "token", "cost_usd": prompt},
			},
		})
	}
	return object{"id": m.ID, "endpoints": offers}, nil
}

type imageWork struct {
	Prompt     string `json:"prompt"`
	Count      int    `json:"n"`
	Ratio      string `json:"aspect_ratio"`
	Format     string `json:"output_format"`
	Seed       int    `json:"seed"`
	Stream     bool   `json:"stream"`
	References []struct {
		Image struct{ URL string } `json:"image_url"`
	} `json:"input_references"`
}

func (w *imageWork) read(op *Operation) error {
	op.Text, op.Stream = w.Prompt, w.Stream
	for _, reference := range w.References {
		op.Media = append(op.Media, mediaAt(reference.Image.URL))
	}
	if w.Prompt == "" || w.Count < 0 || w.Count > 10 || len(w.References) > 16 {
		return errors.New("a prompt is required, n is from 1 to 10, and input_references has at most 16 items")
	}
	return nil
}

func (w *imageWork) perform(op *Operation, result *Result) {
	if result.Images == nil {
		for i := range cmp.Or(w.Count, 1) {
			result.Images = append(result.Images, w.paint(i, 16))
		}
	}
	result.PromptTokens = cmp.Or(result.PromptTokens, tokens(len(w.Prompt))+mediaTokens*len(op.Media))
	result.CompletionTokens = cmp.Or(result.CompletionTokens, pictureTokens*len(result.Images))
}

// paint returns a small gradient, whose colours depend on the request.
func (w *imageWork) paint(index, scale int) model.Media {
	width, height := 4, 4
	// As a provider does, it takes another ratio in silence for one that it lacks.
	if slices.Contains(pictureRatios, w.Ratio) {
		_, _ = fmt.Sscanf(w.Ratio, "%d:%d", &width, &height)
	}
	width, height = width*scale, height*scale
	hash := sha256.Sum256(fmt.Append(nil, w.Prompt, w.Seed, index, w.References))
	canvas := image.NewRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			canvas.SetRGBA(x, y, color.RGBA{hash[0]/2 + uint8(127*x/width), hash[1]/2 + uint8(127*y/height), hash[2], 255}) //nolint:gosec // below 128
		}
	}
	var out bytes.Buffer
	if w.Format == "jpeg" {
		_ = jpeg.Encode(&out, canvas, nil)
		return model.Media{MIME: "image/jpeg", Data: out.Bytes()}
	}
	_ = png.Encode(&out, canvas)
	return model.Media{MIME: "image/png", Data: out.Bytes()}
}

func (w *imageWork) render(g *generation, result *Result) rendering {
	pictures := []object{}
	for _, m := range result.Images {
		pictures = append(pictures, object{"b64_json": append([]byte{}, m.Data...), "media_type": m.MIME})
	}
	b := jsonRendering(g, object{"created": g.created.Unix(), "data": pictures, "usage": g.usage()})
	if w.Stream && !result.Buffered {
		b = rendering{contentType: contentStream, failure: func(e *apiError) string {
			return sseData(object{"type": "error", "error": object{"message": e.Message, "code": fmt.Sprint(e.Code)}}) + sseDone
		}}
		for revision := range 2 {
			b.early = append(b.early, sseData(object{
				"type": "image_generation.partial_image", "partial_image_index": revision, "b64_json": w.paint(0, 2<<revision).Data,
			}))
		}
		for i, picture := range pictures {
			picture["type"], picture["created"] = "image_generation.completed", g.created.Unix()
			if i == len(pictures)-1 {
				picture["usage"] = g.usage()
			}
			b.last += sseData(picture)
		}
		b.last += sseDone
	}
	b.billedLate = true
	return b
}
