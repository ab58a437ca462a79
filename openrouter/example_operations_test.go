package openrouter_test

import (
	"bytes"
	"context"
	"fmt"
	"log"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func ExampleClient_Embedder() {
	server := openroutertest.NewServer()
	defer server.Close()
	ctx, client := context.Background(), server.Client()

	res, err := client.Embedder().Do(ctx, model.EmbedRequest{
		Model: "openai/text-embedding-3-small", Texts: []string{"green tea", "black coffee"}, Dimensions: 256,
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(len(res.Vectors), len(res.Vectors[0]), res.Usage)
	// Output: 2 256 $0.00000012 for 1 call and 6 tokens
}

func ExampleClient_ImageMaker() {
	server := openroutertest.NewServer()
	defer server.Close()
	ctx, client := context.Background(), server.Client()

	req := model.ImageRequest{Model: "bytedance-seed/seedream-4.5", Prompt: "A lighthouse at dusk", AspectRatio: "16:9"}
	for piece, err := range model.Stream(ctx, client.ImageMaker(), req) {
		switch {
		case err != nil:
			log.Panic(err)
		case piece.Preview != nil:
			fmt.Println("preview", piece.Revision)
		case piece.Result != nil:
			fmt.Println(piece.Result.Images[0].MIME, "for", piece.Result.Usage.Cost)
		}
	}
	// Output:
	// preview 0
	// preview 1
	// image/png for 0.04
}

func ExampleClient_Speaker() {
	server := openroutertest.NewServer()
	defer server.Close()
	ctx, client := context.Background(), server.Client()

	var player bytes.Buffer
	req := model.SpeechRequest{Model: "hexgrad/kokoro-82m", Text: "Tea is served.", Voice: "af_bella"}
	for piece, err := range model.Stream(ctx, client.Speaker(), req) {
		if err != nil {
			log.Panic(err)
		}
		player.Write(piece.Chunk)
	}
	heard, err := client.Transcriber().Do(ctx, model.TranscriptionRequest{
		Model: "openai/gpt-4o-mini-transcribe", Audio: model.Media{MIME: "audio/mpeg", Data: player.Bytes()},
	})
	fmt.Println(heard.Text, err)
	// Output: Tea is served. <nil>
}
