package live

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"mime"
	"slices"
	"strconv"

	"github.com/agentmesh/agentmesh/model"
)

// The limits of one turn. The bytes are as many as the service takes of a recording.
const (
	maxTurnBytes = 25 << 20
	maxTurnParts = 1000
)

// input is the user's turn so far.
type input struct {
	parts []model.Part
	size  int
}

func (in *input) add(part model.Part) error {
	media, isMedia := model.MediaOf(part)
	text, isText := part.(model.Text)
	if !isMedia && !isText {
		return fmt.Errorf("a turn takes text and media, and no %T", part)
	}
	size := len(text.Text)
	if size += len(media.Data); in.size+size > maxTurnBytes || len(in.parts) == maxTurnParts {
		return fmt.Errorf("a turn may have %d MiB in %d parts; end this one first", maxTurnBytes>>20, maxTurnParts)
	}
	if sound, ok := part.(model.Audio); ok {
		if err := checkSound(sound.Media); err != nil {
			return err
		}
		sound.Data = append(in.takeRecording(sound), sound.Data...)
		part = sound
	}
	in.parts, in.size = append(in.parts, part), in.size+size
	return nil
}

func checkSound(m model.Media) error {
	header, err := playable(model.Media{MIME: m.MIME})
	if header.Data != nil && m.Data == nil {
		err = errors.New("bare samples must be sent as Data")
	}
	return cmp.Or(m.Validate(), err)
}

// takeRecording removes the last part, and returns its bytes, if chunk continues it.
func (in *input) takeRecording(chunk model.Audio) []byte {
	if last := len(in.parts) - 1; last >= 0 && chunk.Data != nil {
		if begun, ok := in.parts[last].(model.Audio); ok && begun.Data != nil && begun.MIME == chunk.MIME {
			in.parts = in.parts[:last]
			return begun.Data
		}
	}
	return nil
}

// playable returns a microphone's bare samples as a WAV file, which says how to read them.
// Any other recording is left as it is.
func playable(m model.Media) (model.Media, error) {
	kind, params, _ := mime.ParseMediaType(m.MIME)
	if kind != "audio/pcm" {
		return m, nil
	}
	rate, badRate := strconv.ParseUint(params["rate"], 10, 20)
	channels, badChannels := strconv.ParseUint(cmp.Or(params["channels"], "1"), 10, 4)
	if badRate != nil || badChannels != nil || rate*channels == 0 {
		return m, fmt.Errorf(`%q does not say how to read the samples; give a type such as "audio/pcm;rate=16000;channels=1"`, m.MIME)
	}
	const sampleBytes, headerBytes = 2, 44
	le, frame := binary.LittleEndian, channels*sampleBytes
	wav := le.AppendUint32([]byte("RIFF"), uint32(headerBytes-8+len(m.Data)))
	wav = le.AppendUint16(le.AppendUint32(append(wav, "WAVEfmt "...), 16), 1)
	wav = le.AppendUint32(le.AppendUint32(le.AppendUint16(wav, uint16(channels)), uint32(rate)), uint32(rate*frame))
	wav = le.AppendUint16(le.AppendUint16(wav, uint16(frame)), 8*sampleBytes)
	wav = le.AppendUint32(append(wav, "data"...), uint32(len(m.Data)))
	return model.Media{MIME: "audio/wav", Data: slices.Concat(wav, m.Data)}, nil
}
