// Package openrouter is the client for OpenRouter, and the only package that
// knows its wire format.
//
//	client, err := openrouter.New(openrouter.Config{APIKey: key, DefaultModel: "openai/gpt-5-mini"})
//
// A [Client] is a [model.Chat], a [model.Streamer] and [model.Capable]. With
// [Config.BaseURL] it speaks to any OpenAI-compatible server.
//
// Its methods return the clients for all that is no chat, each under the name that package
// model has for it, such as [Client.Embedder], [Client.ImageMaker] and [Client.VideoMaker].
// It also has the service's model catalog ([Client.Catalog]) and its accounts
// ([Client.Generation], [Client.Key]).
//
// A failed call is a [*model.Error], also where the service reports the
// failure inside HTTP 200 or the stream just stops. Failures that may pass are
// retried as [RetryConfig] describes, and each attempt is counted in the usage.
//
// Package openroutertest has a stand-in server for tests.
package openrouter

import (
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/go-resty/resty/v2"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/routing"
)

// Client calls OpenRouter. It is safe for concurrent use, and one serves a
// whole program.
type Client struct{ *client }

// client puts two pointers between a Client and its key. Package fmt follows
// one when a verb does not fit, as with %s.
type client struct {
	cfg     *Config
	base    *url.URL
	chatURL string
	http    *resty.Client
	catalog *catalog.Cache
	prices  catalog.Catalog

	imageCache imageOfferCache
	videoCache videoListings
	// catalogFailed is when the default preflight last did without the catalog.
	catalogFailed atomic.Pointer[time.Time]
}

// New checks cfg and returns a client. It makes no request.
func New(cfg Config) (*Client, error) {
	cfg = cfg.withDefaults()
	base, err := cfg.validate()
	if err != nil {
		return nil, err
	}
	c := &Client{&client{cfg: &cfg, base: base, chatURL: base.JoinPath("chat/completions").String()}}

	transport := cfg.Transport
	if transport == nil {
		transport = paced(newTransport(), base)
	}
	c.http = resty.NewWithClient(&http.Client{Transport: transport, CheckRedirect: c.checkRedirect}).
		SetDoNotParseResponse(true).SetPreRequestHook(attachPieces)
	c.http.Header = cfg.header()
	c.catalog = newCatalog(c)
	c.prices = priceList{c.catalog, c}
	if cfg.Prices != nil {
		c.prices = priceList{cfg.Prices, c}
	}
	return c, nil
}

// Privacy returns the restrictions of [Config.Routing] on where data may go. Middleware
// passes them on to a backup.
func (c *Client) Privacy() routing.Preferences { return c.cfg.Routing.Privacy() }

// Close closes the idle connections. Calls in flight go on.
func (c *Client) Close() error {
	c.http.GetClient().CloseIdleConnections()
	return nil
}
