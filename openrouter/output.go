package openrouter

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

var chatOutputs = []model.Modality{model.ModalityText, model.ModalityImage, model.ModalityAudio}

func speaks(req *model.Request) bool {
	return req.Audio != nil || slices.Contains(req.Outputs, model.ModalityAudio)
}

// spokenFormat returns the format that req asks for, or "".
func spokenFormat(req *model.Request) string {
	if req.Audio == nil {
		return ""
	}
	return cmp.Or(req.Audio.Format, "pcm16")
}

// addOutputs asks for the media that the answer is to have.
func (w *wireRequest) addOutputs(req *model.Request) (err error) {
	w.Modalities = req.Modalities()
	for _, kind := range w.Modalities {
		if !slices.Contains(chatOutputs, kind) {
			return fmt.Errorf("a chat answers in text, image or audio, but Outputs has %q", kind)
		}
	}
	switch {
	case req.Image != nil && !slices.Contains(w.Modalities, model.ModalityImage):
		return errors.New(`the request sets Image, but its Outputs lack "image"`)
	case req.Audio != nil && !slices.Contains(w.Modalities, model.ModalityAudio):
		return errors.New(`the request sets Audio, but its Outputs lack "audio"`)
	}
	if req.Audio != nil {
		w.Audio = &model.AudioOutput{Voice: req.Audio.Voice, Format: spokenFormat(req)}
	}
	if req.Image != nil {
		w.ImageConfig, err = imageConfig(req.Image)
	}
	return err
}

func imageConfig(image *model.ImageOutput) (json.RawMessage, error) {
	fields := map[string]any{}
	maps.Copy(fields, image.Extra)
	for key, value := range map[string]string{"aspect_ratio": image.AspectRatio, "image_size": image.Resolution, "quality": image.Quality} {
		if _, taken := fields[key]; taken {
			return nil, fmt.Errorf("the key %q in Image.Extra has a field of its own; set that instead", key)
		}
		if value != "" {
			fields[key] = value
		}
	}
	if len(fields) == 0 {
		return nil, nil
	}
	config, err := json.Marshal(fields)
	if err != nil {
		return nil, fmt.Errorf("a value in Image.Extra: %w", err)
	}
	return config, nil
}

// readPicture turns a data URL or bare base64 into bytes, and leaves any other a URL.
func readPicture(url string) (m model.Media, err error) {
	encoded := url
	if scheme, rest, isURL := strings.Cut(url, ":"); isURL {
		var inline bool
		if m.MIME, encoded, inline = strings.Cut(rest, ";base64,"); scheme != "data" || !inline {
			return model.Media{URL: url}, nil
		}
	}
	if m.Data, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n")); err == nil && len(m.Data) == 0 {
		err = errors.New("it is empty")
	}
	m.MIME = cmp.Or(m.MIME, http.DetectContentType(m.Data))
	return m, err
}

// wireSound is sound that the model made, or a piece of it.
type wireSound struct {
	Data       string `json:"data,omitempty"`
	Transcript string `json:"transcript,omitempty"`
}

// soundReader decodes the pieces of an answer's sound. The documents leave open whether
// each is base64 of its own or a part of one text, so it takes both.
type soundReader struct {
	format string // that was asked for
	mime   string
	rest   string // the start of a group of four characters
}

func (s *soundReader) read(piece *wireSound) (*model.Audio, error) {
	text := s.rest + strings.ReplaceAll(strings.ReplaceAll(piece.Data, "\n", ""), "\r", "")
	text, s.rest = text[:len(text)/4*4], text[len(text)/4*4:]
	sound := &model.Audio{Transcript: piece.Transcript}
	for text != "" {
		end := len(text)
		if padding := strings.IndexByte(text, '='); padding >= 0 {
			end = padding/4*4 + 4
		}
		var err error
		if sound.Data, err = base64.StdEncoding.AppendDecode(sound.Data, []byte(text[:end])); err != nil {
			return nil, err
		}
		text = text[end:]
	}
	if len(sound.Data) == 0 && sound.Transcript == "" {
		return nil, nil
	}
	if s.mime == "" && len(sound.Data) > 0 {
		s.mime = soundType(s.format, sound.Data)
	}
	sound.MIME = s.mime
	return sound, nil
}

// soundType names the format that was asked for, or else the one that sound begins like.
func soundType(format string, sound []byte) string {
	switch format {
	case "":
		if len(sound) > 1 && sound[0] == 0xFF && sound[1]&0xE6 == 0xE2 { // a frame of MP3 with no tag before it
			return "audio/mpeg"
		}
		return http.DetectContentType(sound)
	case "mp3":
		return "audio/mpeg"
	case "pcm16":
		return "audio/pcm"
	}
	return "audio/" + format
}
