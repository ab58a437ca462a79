package openrouter

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/routing"
)

// Config configures a [Client]. Only APIKey is required.
type Config struct {
	// APIKey is sent to the origin of BaseURL and nowhere else. A server that
	// wants no key takes any value.
	APIKey string `json:"-"`
	// BaseURL is https://openrouter.ai/api/v1 by default.
	BaseURL string
	// DefaultModel serves requests that name no model.
	DefaultModel string
	// Routing applies to every call. A request can tighten its restrictions
	// and never loosen them.
	Routing routing.Preferences

	// App lists your application in OpenRouter's public rankings. Nothing is
	// sent unless you set it.
	App App
	// Header is added to every request.
	Header http.Header `json:"-"`
	// OmitSessionID leaves session_id out of requests, for OpenAI-compatible
	// servers that refuse fields they do not know.
	OmitSessionID bool
	// Preflight says which chat requests are checked against the catalog. By default
	// those with media or a hard requirement are.
	Preflight Preflight

	// Retry says how often, and how soon, a call that has failed is sent again.
	Retry RetryConfig
	// Timeout is the longest wait for a plain answer, or for the next chunk of
	// a stream that sends only keep-alives. The default is 10 minutes.
	Timeout time.Duration
	// IdleTimeout is the longest that a stream may send nothing at all. The
	// default is 2 minutes.
	IdleTimeout time.Duration
	// MaxResponseBytes limits one response, streamed or not. The default is
	// 256 MiB.
	MaxResponseBytes int

	// Prices is where a dollar budget finds what models cost. The default is the
	// server's own catalog; set it for a server that has none.
	Prices catalog.Catalog `json:"-"`
	// OnCatalogError is told when the catalog could not be refreshed, and goes on
	// with what it has.
	OnCatalogError func(error) `json:"-"`

	// Transport replaces the client's own connection pool.
	Transport http.RoundTripper `json:"-"`
}

// App names an application to OpenRouter.
type App struct {
	// URL is the application's identity; without it nothing is attributed.
	URL   string
	Title string
	// Categories are at most two, such as "cli-agent".
	Categories []string
}

// String describes the configuration without its secrets.
func (c Config) String() string {
	return fmt.Sprintf("openrouter.Config{BaseURL: %q, DefaultModel: %q}", c.BaseURL, c.DefaultModel)
}

// GoString keeps the secrets out of %#v too.
func (c Config) GoString() string { return c.String() }

func (c Config) withDefaults() Config {
	// A key read from a file or a secret store often ends in a newline.
	c.APIKey = strings.TrimSpace(c.APIKey)
	c.BaseURL = cmp.Or(strings.TrimSpace(c.BaseURL), "https://openrouter.ai/api/v1")
	c.Timeout = cmp.Or(c.Timeout, 10*time.Minute)
	c.IdleTimeout = cmp.Or(c.IdleTimeout, 2*time.Minute)
	c.MaxResponseBytes = cmp.Or(c.MaxResponseBytes, 256<<20)
	c.Retry.MaxAttempts = cmp.Or(c.Retry.MaxAttempts, 3)
	c.Retry.InitialDelay = cmp.Or(c.Retry.InitialDelay, 500*time.Millisecond)
	c.Retry.MaxDelay = cmp.Or(c.Retry.MaxDelay, time.Minute)
	return c
}

func (c Config) validate() (*url.URL, error) {
	if c.APIKey == "" {
		return nil, errors.New("openrouter: no API key: set OPENROUTER_API_KEY and pass it as Config.APIKey")
	}
	base, err := url.Parse(c.BaseURL)
	if err != nil || base.Scheme != "https" && base.Scheme != "http" || base.Host == "" || base.User != nil {
		return nil, errors.New("openrouter: Config.BaseURL must be a URL such as https://openrouter.ai/api/v1, with no user name in it")
	}
	if min(c.Timeout, c.IdleTimeout, c.Retry.InitialDelay, c.Retry.MaxDelay) < 0 || min(c.MaxResponseBytes, c.Retry.MaxAttempts) < 0 {
		return nil, errors.New("openrouter: a limit in Config is negative; leave it zero for the default")
	}
	if c.Preflight < PreflightHard || c.Preflight > PreflightNone {
		return nil, errors.New("openrouter: Config.Preflight is none of PreflightHard, PreflightAll and PreflightNone")
	}
	if c.App.URL == "" && (c.App.Title != "" || len(c.App.Categories) > 0) {
		return nil, errors.New("openrouter: Config.App needs a URL: OpenRouter attributes nothing without one")
	}
	for name, values := range c.header() {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return nil, fmt.Errorf("openrouter: Config puts a line break or another forbidden character in the header %q", name)
		}
	}
	return base, c.Routing.Validate()
}

func (c Config) header() http.Header {
	h := http.Header{"User-Agent": {"agentmesh"}}
	for name, values := range c.Header {
		h[http.CanonicalHeaderKey(name)] = append([]string(nil), values...)
	}
	h.Set("Authorization", "Bearer "+c.APIKey)
	h.Set("Content-Type", "application/json")
	h.Set("Accept", "application/json, text/event-stream")
	for name, value := range map[string]string{
		"HTTP-Referer":            c.App.URL,
		"X-OpenRouter-Title":      c.App.Title,
		"X-OpenRouter-Categories": strings.Join(c.App.Categories, ","),
	} {
		if value != "" {
			h.Set(name, value)
		}
	}
	return h
}
