package openroutertest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentmesh/agentmesh/model"
)

const (
	// wordsMark begins the words that the stand-in's sound carries, and a zero byte ends them.
	wordsMark = "openroutertest\x00"

	toneRate       = 24_000
	secondsPerWord = 0.25
)

// Spoken returns a WAV file of a tone, which the server transcribes as text. It does the
// same with its own speech.
func Spoken(text string) model.Media {
	samples := tone(text)
	file := []byte("RIFF")
	for _, field := range []any{
		uint32(36 + len(samples)), []byte("WAVEfmt "), uint32(16), uint16(1), uint16(1), //nolint:gosec // no text is that long
		uint32(toneRate), uint32(2 * toneRate), uint16(2), uint16(16), []byte("data"), uint32(len(samples)), samples, //nolint:gosec // the same
	} {
		file, _ = binary.Append(file, binary.LittleEndian, field)
	}
	return model.Media{MIME: "audio/wav", Data: file}
}

func lengthOf(text string) float64 {
	return secondsPerWord * float64(max(len(strings.Fields(text)), 1))
}

// tone returns 16-bit samples that begin with the text itself.
func tone(text string) []byte {
	samples := []byte(wordsMark + text + "\x00\x00")
	samples = samples[:len(samples)&^1]
	for i := range int(lengthOf(text) * toneRate) {
		samples = binary.LittleEndian.AppendUint16(samples, uint16(int16(2000*math.Sin(2*math.Pi*220*float64(i)/toneRate)))) //nolint:gosec // two's complement
	}
	return samples
}

// silentMP3 returns frames of silence behind a tag that has the text.
func silentMP3(text string) []byte {
	sized := func(n int) []byte {
		return []byte{byte(n >> 21 & 127), byte(n >> 14 & 127), byte(n >> 7 & 127), byte(n & 127)}
	}
	private := wordsMark + text + "\x00"
	tag := slices.Concat([]byte("PRIV"), sized(len(private)), []byte("\x00\x00"+private))
	const framesPerSecond = 38
	frame := append([]byte{0xff, 0xfb, 0x10, 0xc0}, make([]byte, 100)...)
	return slices.Concat([]byte("ID3\x04\x00\x00"), sized(len(tag)), tag, bytes.Repeat(frame, int(lengthOf(text)*framesPerSecond)))
}

type soundInput struct {
	Data   []byte `json:"data"`
	Format string `json:"format"`
}

func (s soundInput) media() model.Media {
	return model.Media{MIME: "audio/" + strings.Replace(s.Format, "mp3", "mpeg", 1), Data: s.Data}
}

type speechWork struct {
	Input      string `json:"input"`
	Format     string `json:"response_format"`
	References []struct {
		Audio *soundInput `json:"input_audio"`
	} `json:"input_references"`
}

func (s *speechWork) read(op *Operation) error {
	op.Text = s.Input
	for _, reference := range s.References {
		if reference.Audio != nil {
			op.Media = append(op.Media, reference.Audio.media())
		}
	}
	if s.Input == "" || !slices.Contains([]string{"", "mp3", "pcm"}, s.Format) {
		return errors.New(`an input is required, and response_format is "mp3" or "pcm"`)
	}
	return nil
}

func (s *speechWork) perform(_ *Operation, result *Result) {
	result.PromptTokens = cmp.Or(result.PromptTokens, utf8.RuneCountInString(s.Input))
	switch {
	case result.Audio != nil:
	case s.Format == "mp3":
		result.Audio = silentMP3(s.Input)
	default:
		result.Audio = tone(s.Input)
	}
}

func (s *speechWork) render(g *generation, result *Result) rendering {
	if g.Fault != nil && g.Fault.charge() != chargeAll {
		return jsonRendering(g, nil)
	}
	b := rendering{contentType: "audio/pcm"}
	if s.Format == "mp3" {
		b.contentType = "audio/mpeg"
	}
	half := len(result.Audio) / 2
	for piece := range slices.Chunk(result.Audio[:half], 4096) {
		b.early = append(b.early, string(piece))
	}
	b.last = string(result.Audio[half:])
	return b
}

type transcriptWork struct {
	Audio         soundInput `json:"input_audio"`
	Language      string     `json:"language"`
	Format        string     `json:"response_format"`
	Granularities []string   `json:"timestamp_granularities"`
}

func (t *transcriptWork) read(op *Operation) error {
	op.Media = []model.Media{t.Audio.media()}
	if len(t.Audio.Data) == 0 || t.Audio.Format == "" || !slices.Contains([]string{"", "json", "verbose_json"}, t.Format) {
		return errors.New(`input_audio needs data and a format, and response_format is "json" or "verbose_json"`)
	}
	return nil
}

func (t *transcriptWork) perform(_ *Operation, result *Result) {
	if result.Transcript == "" {
		result.Transcript = wordsIn(t.Audio.Data)
	}
	const tokensPerSecond = 10
	result.PromptTokens = cmp.Or(result.PromptTokens, int(tokensPerSecond*lengthOf(result.Transcript)))
	result.CompletionTokens = cmp.Or(result.CompletionTokens, tokens(len(result.Transcript)))
}

// wordsIn returns what the stand-in's own sounds say, and a description of any other.
func wordsIn(sound []byte) string {
	var said []string
	for _, rest := range bytes.Split(sound, []byte(wordsMark))[1:] {
		text, _, _ := bytes.Cut(rest, []byte{0})
		said = append(said, string(text))
	}
	if said == nil {
		return fmt.Sprintf("(%d bytes of sound)", len(sound))
	}
	return strings.Join(said, " ")
}

func (t *transcriptWork) render(g *generation, result *Result) rendering {
	text, seconds := result.Transcript, lengthOf(result.Transcript)
	used := object{"seconds": seconds, "input_tokens": g.PromptTokens, "output_tokens": g.CompletionTokens, "total_tokens": g.PromptTokens + g.CompletionTokens}
	if !g.NoCost && !g.BYOK { // this answer has no place for the provider's bill
		used["cost"] = number(g.Cost)
	}
	body := object{"text": text, "usage": used}
	if t.Format == "verbose_json" {
		body["task"], body["language"], body["duration"] = "transcribe", cmp.Or(t.Language, "en"), seconds
		body["segments"] = []object{{"id": 0, "start": 0, "end": seconds, "text": text}}
	}
	if t.Format == "verbose_json" && slices.Contains(t.Granularities, "word") {
		words := []object{}
		for i, word := range strings.Fields(text) {
			words = append(words, object{"word": word, "start": secondsPerWord * float64(i), "end": secondsPerWord * float64(i+1)})
		}
		body["words"] = words
	}
	return jsonRendering(g, body)
}
