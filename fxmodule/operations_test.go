package fxmodule_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestEveryKindOfClientIsInjectedAndCanBeReplaced(t *testing.T) {
	srv := openroutertest.Start(t)
	base := fx.Options(fx.NopLogger, fxmodule.Module, fxmodule.OpenRouter(openrouter.Config{}))
	require.NoError(t, fx.New(base, fxmodule.ReplaceModel(srv.Client()), fx.Invoke(func(
		embedder model.Embedder, _ model.Reranker, _ model.Completer, _ model.ImageMaker, _ model.Speaker, _ model.Transcriber,
		_ model.VideoMaker, _ model.Downloader, _ model.Batcher[model.Request, model.Response], _ model.Batcher[model.EmbedRequest, model.Embeddings],
	) {
		res, err := embedder.Do(t.Context(), model.EmbedRequest{Model: "openai/text-embedding-3-small", Texts: []string{"tea"}})
		require.NoError(t, err)
		require.Len(t, res.Vectors, 1)
		require.Equal(t, srv.Billed().Cost, res.Usage.Cost)
	})).Err())

	fake := fx.Options(base, fxmodule.ReplaceModel(model.ChatFunc(nil)), fx.Invoke(func(model.Speaker) {}))
	require.ErrorContains(t, fx.New(fake).Err(), "the client of an openroutertest server")
	require.NoError(t, fx.New(fake, fx.Decorate(func() model.Speaker {
		return model.Func[model.SpeechRequest, model.Speech](func(context.Context, model.SpeechRequest) (model.Speech, error) { return model.Speech{}, nil })
	})).Err())
}
