package openrouter_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/agentmesh/agentmesh/model"
)

const (
	largeMediaBytes = 20 << 20
	manyVectors     = 2000
)

// swallowing reads the request to its end, as a connection would.
func swallowing(next responder) responder {
	return func(r *http.Request) (*http.Response, error) {
		if r.Body != nil {
			_, _ = io.Copy(io.Discard, r.Body)
		}
		return next(r)
	}
}

func vectorsAnswer(vector string) string {
	items := make([]string, manyVectors)
	for i := range items {
		items[i] = fmt.Sprintf(`{"object":"embedding","embedding":%s,"index":%d}`, vector, i)
	}
	return `{"data":[` + strings.Join(items, ",") + `],` + pricedUsage + `}`
}

// BenchmarkLargeOperations reports the bytes that a call allocates, to be held against the
// 20 MiB of its media or the 11.7 MiB of its vectors.
func BenchmarkLargeOperations(b *testing.B) {
	content := bytes.Repeat([]byte("@0?0"), largeMediaBytes/4)
	encoded := base64.StdEncoding.EncodeToString(content)
	inMemory := model.Media{MIME: "audio/wav", Data: content}
	opened := model.Media{MIME: "audio/wav", Opener: model.NewOpener(func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(struct{ io.Reader }{bytes.NewReader(content)}), nil
	})}
	reference := func(m model.Media) anyCall {
		return drawing(func(r *model.ImageRequest) { r.References = []model.Media{m} })
	}
	audio := func(m model.Media) anyCall { return transcribing(func(r *model.TranscriptionRequest) { r.Audio = m }) }
	embed := embedding(func(r *model.EmbedRequest) { r.Texts = slices.Repeat([]string{"A passage."}, manyVectors) })

	for _, c := range []struct {
		name   string
		call   anyCall
		server responder
	}{
		{"reference/bytes", reference(inMemory), plain(onePicture)},
		{"reference/opener", reference(opened), plain(onePicture)},
		{"audio/bytes", audio(inMemory), plain(`{"text":""}`)},
		{"audio/opener", audio(opened), plain(`{"text":""}`)},
		{"picture/plain", everyOperation["image"], plain(strings.Replace(onePicture, "AQ==", encoded, 1))},
		{"picture/stream", everyOperation["image stream"], streamed(events(strings.Replace(pictureEvent, "AQ==", encoded, 1)) + done)},
		{"speech/plain", everyOperation["speech"], respond(200, string(content), "Content-Type", "audio/mpeg")},
		{"speech/stream", everyOperation["speech stream"], respond(200, string(content), "Content-Type", "audio/mpeg")},
		{"vectors/base64", embed, plain(vectorsAnswer(quote(encoded[:1536*4/3*4])))},
		{"vectors/floats", embed, plain(vectorsAnswer("[" + strings.Repeat("-0.017059326171875,", 1535) + "1]"))},
	} {
		b.Run(c.name, func(b *testing.B) {
			client := once(b, offering(twoOffers, swallowing(c.server)))
			b.ReportAllocs()
			for b.Loop() {
				if _, err := c.call(b.Context(), client); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
