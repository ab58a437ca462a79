package openroutertest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/agentmesh/agentmesh/model"
)

// soundPieceBytes is no multiple of three, so that each piece's base64 is padded.
const soundPieceBytes = 1024

// chatPicture and chatSound are the media of an assistant's message.
type chatPicture struct {
	Type  string `json:"type"`
	Image struct {
		URL string `json:"url"`
	} `json:"image_url"`
}

type chatSound struct {
	Data       []byte `json:"data,omitempty"`
	Transcript string `json:"transcript,omitempty"`
}

func chatPictures(images ...model.Media) []chatPicture {
	pictures := make([]chatPicture, len(images))
	for i, m := range images {
		if pictures[i].Type, pictures[i].Image.URL = "image_url", m.URL; m.URL == "" {
			pictures[i].Image.URL = "data:" + m.MIME + ";base64," + base64.StdEncoding.EncodeToString(m.Data)
		}
	}
	return pictures
}

// streamMedia sends the transcript and the sound side by side, and each picture whole.
func (g *generation) streamMedia(send func(answer)) {
	words, sound := slices.Collect(fragments(g.Transcript)), slices.Collect(slices.Chunk(g.Audio, soundPieceBytes))
	for i := range max(len(words), len(sound)) {
		if i < len(words) {
			send(answer{Audio: &chatSound{Transcript: words[i]}})
		}
		if i < len(sound) {
			send(answer{Audio: &chatSound{Data: sound[i]}})
		}
	}
	for _, image := range g.Images {
		send(answer{Images: chatPictures(image)})
	}
}

// ownMedia returns what an assistant's message has beside its content.
func (m chatMessage) ownMedia() (parts []model.Part) {
	if m.Audio != nil {
		parts = append(parts, model.Audio{Data: m.Audio.Data, Transcript: m.Audio.Transcript})
	}
	for _, picture := range m.Images {
		parts = append(parts, model.Image{Media: toMedia(picture.Image.URL)})
	}
	return parts
}

func (c *call) checkOutputs() error {
	for _, kind := range c.Outputs {
		if !slices.Contains([]model.Modality{"text", "image", "audio"}, kind) {
			return fmt.Errorf("modalities: unknown value %q", kind)
		}
	}
	if slices.Contains(c.Outputs, "audio") && !c.Stream {
		return errors.New("audio output requires stream: true")
	}
	return nil
}

// admitMedia says what of c's media m cannot read or make. Any model takes files.
func (m Model) admitMedia(c *call) *apiError {
	inputs := model.Request{Messages: c.Messages}.Needs().Inputs
	for _, kind := range []model.Modality{"image", "audio", "video"} {
		if _, sent := inputs[kind]; sent && !slices.Contains(m.Inputs, kind) {
			return refuse(http.StatusNotFound, "No endpoints found for %s that support %s input.", m.ID, kind)
		}
	}
	for _, kind := range c.Outputs {
		if !slices.Contains(m.outputs(), kind) {
			return refuse(http.StatusNotFound, "No endpoints found for %s that support %s output.", m.ID, kind)
		}
	}
	return nil
}
