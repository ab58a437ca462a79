package fxmodule

import (
	"errors"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
)

// OpenRouter provides a [model.Chat], a [catalog.Catalog], the other clients of package
// model, from [model.Embedder] to [model.Downloader], and the *openrouter.Client behind
// them all. A missing key fails fx.New.
func OpenRouter(cfg openrouter.Config) fx.Option {
	return fx.Options(
		fx.Provide(func(lc fx.Lifecycle, p replacementParams) service {
			if p.Replacement != nil {
				return newService(p.Replacement.chat)
			}
			client, err := openrouter.New(cfg)
			if err != nil {
				return service{err: err}
			}
			lc.Append(fx.StopHook(client.Close))
			return newService(client)
		}),
		fx.Provide(
			func(s service) (model.Chat, error) { return s.chat, s.err },
			func(s service) (catalog.Catalog, error) { return s.catalog, s.err },
			service.client,
			(*openrouter.Client).Embedder, (*openrouter.Client).Reranker, (*openrouter.Client).Completer,
			(*openrouter.Client).ImageMaker, (*openrouter.Client).Speaker, (*openrouter.Client).Transcriber,
			(*openrouter.Client).VideoMaker, (*openrouter.Client).ChatBatcher, (*openrouter.Client).EmbedBatcher,
			func(c *openrouter.Client) model.Downloader { return c },
		),
		fx.Invoke(func(model.Chat) {}),
	)
}

// ReplaceModel puts chat in the place of what [OpenRouter] provides, so that a
// test needs no key and nothing can reach the service. Pass a fake, or the
// client of an openroutertest server, which brings its catalog with it. A fake
// has an empty catalog unless it is a [catalog.Catalog] itself.
func ReplaceModel(chat model.Chat) fx.Option { return fx.Supply(&replacement{chat}) }

type replacement struct{ chat model.Chat }

type replacementParams struct {
	fx.In
	Replacement *replacement `optional:"true"`
}

// service keeps its error for whoever injects a part of it, so that an
// application which decorates the model away needs no key.
type service struct {
	chat    model.Chat
	catalog catalog.Catalog
	err     error
}

func newService(chat model.Chat) service {
	switch c := chat.(type) {
	case *openrouter.Client:
		return service{chat: chat, catalog: c.Catalog()}
	case catalog.Catalog:
		return service{chat: chat, catalog: c}
	}
	return service{chat: chat, catalog: catalog.Static()}
}

func (s service) client() (*openrouter.Client, error) {
	if client, ok := s.chat.(*openrouter.Client); ok || s.err != nil {
		return client, s.err
	}
	return nil, errors.New("the application injects *openrouter.Client, or one of its clients beside the chat, so give ReplaceModel the client of an openroutertest server")
}
