package openrouter_test

import (
	"bytes"
	"encoding/base64"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func soundChunk(encoded string) string { return delta(`"audio":{"data":` + quote(encoded) + "}") }

func TestSoundAndPicturesPlainAndStreamed(t *testing.T) {
	srv, sound, picture := openroutertest.Start(t), bytes.Repeat([]byte("pcm"), 1000), media("image/png")
	srv.Handle(func(openroutertest.Request) openroutertest.Reply {
		return openroutertest.Reply{Audio: sound, Transcript: "Here is your lighthouse.", Images: []model.Media{picture}}
	})
	req := model.Request{Model: "example/omni", Messages: hi.Messages,
		Audio: &model.AudioOutput{Voice: "alloy"}, Image: &model.ImageOutput{}}
	want := model.Assistant("",
		model.Audio{MIME: "audio/pcm", Data: sound, Transcript: "Here is your lighthouse."}, model.Image{Media: picture})

	resp, err := srv.Client().Complete(t.Context(), req)
	require.NoError(t, err)
	require.Equal(t, want, resp.Message)
	require.Equal(t, srv.Billed(), resp.Usage)
	require.JSONEq(t, `{"model":"example/omni","messages":[{"role":"user","content":"Hi"}],"modalities":["text","image","audio"],
		"audio":{"voice":"alloy","format":"pcm16"},"stream":true,"stream_options":{"include_usage":true}}`, string(srv.Requests()[0].Body))

	var all model.Collector
	var pieces, pictures int
	for d, err := range srv.Client().Stream(t.Context(), req) {
		require.NoError(t, err)
		if all.Add(d); d.Audio != nil {
			pieces++
			clear(d.Audio.Data) // it is the caller's
		} else if d.End == nil {
			pictures += len(d.Parts)
		}
	}
	require.Equal(t, want, all.Response().Message)
	require.Equal(t, []int{6, 1}, []int{pieces, pictures})

	req.Messages = append(slices.Clip(req.Messages), want, model.User("Again"))
	_, err = srv.Client().Complete(t.Context(), req)
	require.NoError(t, err)
	require.Equal(t, model.Assistant("Here is your lighthouse.", model.Image{Media: picture}), srv.Requests()[2].Messages[1])
}

func TestShapesOfMediaInAnAnswer(t *testing.T) {
	png, mp3 := []byte("\x89PNG\r\n\x1a\n"), []byte{0xFF, 0xFB, 0x90}
	picture, encode := model.Image{MIME: "image/png", Data: png}, base64.StdEncoding.EncodeToString
	for fields, want := range map[string]model.Part{
		`"images":[{"image_url":{"url":"` + encode(png) + `"}}]`:                                           picture,
		`"content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,` + encode(png) + `"}}]`: picture,
		`"audio":{"id":"a","expires_at":1,"data":"` + encode(mp3) + `"}`:                                   model.Audio{Media: model.Media{MIME: "audio/mpeg", Data: mp3}},
	} {
		resp, err := once(t, plain(`{"choices":[{"message":{`+fields+"}}]}")).Complete(t.Context(), hi)
		require.NoError(t, err, fields)
		require.Equal(t, []model.Part{want}, resp.Message.Parts)
	}
}

func TestBrokenMediaInAnAnswerIsAnErrorWithItsCost(t *testing.T) {
	for _, chunk := range []string{
		soundChunk("!!!!"), soundChunk("YWJjZ"),
		delta(`"images":[{"image_url":{"url":"data:image/png;base64,!"}}]`), delta(`"images":[{"image_url":{"url":"data:image/png;base64,"}}]`),
	} {
		resp, err := once(t, streamed(whole(chunk))).Complete(t.Context(), hi)
		require.ErrorIs(t, err, model.ErrBadResponse, chunk)
		require.False(t, typed(t, err).Retryable)
		require.Equal(t, priced, resp.Usage)
	}
}

func FuzzSoundInPieces(f *testing.F) {
	f.Add([]byte("some sound"), uint8(3))
	f.Add([]byte("YQ==Yg==\n=Y"), uint8(0))
	f.Fuzz(func(t *testing.T, sound []byte, n uint8) {
		var apart, cut, raw []string
		for piece := range slices.Chunk(sound, int(n)+1) {
			apart, raw = append(apart, soundChunk(base64.StdEncoding.EncodeToString(piece))), append(raw, soundChunk(string(piece)))
		}
		for piece := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, sound), int(n)+1) {
			cut = append(cut, soundChunk(string(piece)))
		}
		if _, err := collect(t, once(t, streamed(whole(raw...)))); err != nil {
			require.ErrorIs(t, err, model.ErrBadResponse)
		}
		for _, chunks := range [][]string{apart, cut} {
			resp, err := collect(t, once(t, streamed(whole(chunks...))))
			require.NoError(t, err)
			var got []byte
			for _, audio := range model.PartsOf[model.Audio](resp.Message) {
				got = audio.Data
			}
			require.Equal(t, string(sound), string(got))
		}
	})
}

func TestOutputsThatContradictAreRefused(t *testing.T) {
	for want, options := range map[string]model.Options{
		`Outputs has "video"`:  {Outputs: []model.Modality{"video"}},
		`Outputs lack "image"`: {Outputs: []model.Modality{"text"}, Image: &model.ImageOutput{}},
		`Outputs lack "audio"`: {Outputs: []model.Modality{"text"}, Audio: &model.AudioOutput{}},
		"a field of its own":   {Image: &model.ImageOutput{Extra: map[string]any{"quality": "low"}}},
	} {
		server := inTurn(plain(hello))
		_, err := once(t, server).Complete(t.Context(), model.Request{Messages: hi.Messages, Options: options})
		require.ErrorIs(t, err, model.ErrInvalidRequest)
		require.ErrorContains(t, err, want)
		require.Empty(t, server.requests)
	}
}
