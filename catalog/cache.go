package catalog

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// Source is where a [Cache] gets its facts. Its methods must be safe for
// concurrent use, and must return soon after their context ends.
type Source interface {
	// Models returns every model.
	Models(ctx context.Context) ([]Model, error)
	// Endpoints returns the offers of the model that has exactly this id.
	Endpoints(ctx context.Context, id string) ([]Endpoint, error)
}

// CacheConfig tunes a [Cache]. A duration that is not positive takes its
// default.
type CacheConfig struct {
	// TTL is how long the list of models is fresh. The default is an hour.
	TTL time.Duration
	// EndpointsTTL is how long a model's endpoints are fresh. The default is
	// five minutes, since they include health.
	EndpointsTTL time.Duration
	// RetryAfter is the pause after a failed fetch. The default is a minute.
	// While there is no stale data to serve, it is two seconds at most.
	RetryAfter time.Duration
	// Timeout bounds one fetch. The default is 30 seconds.
	Timeout time.Duration
	// OnError, if set, is told of each failed fetch, which callers do not see
	// while there is stale data. It may be called concurrently.
	OnError func(error)
}

// Cache is a [Catalog] that fetches from a [Source] when first asked, and again
// when its data has grown stale. It needs no closing: a fetch runs only as
// long as somebody waits for it.
//
// Concurrent callers share one fetch, and each may give up without failing the
// others. The caller that finds the data stale waits for the refresh, while the
// others are served the stale data. If the refresh fails, all are.
type Cache struct {
	source Source
	cfg    CacheConfig
	models *cached[*index]

	mu sync.Mutex
	// endpoints has only ids that the source has listed, which bounds it.
	endpoints map[string]*cached[[]Endpoint]
}

// NewCache returns an empty cache of source.
func NewCache(source Source, cfg CacheConfig) *Cache {
	cfg.TTL = cmp.Or(max(cfg.TTL, 0), time.Hour)
	cfg.EndpointsTTL = cmp.Or(max(cfg.EndpointsTTL, 0), 5*time.Minute)
	cfg.RetryAfter = cmp.Or(max(cfg.RetryAfter, 0), time.Minute)
	cfg.Timeout = cmp.Or(max(cfg.Timeout, 0), 30*time.Second)

	c := &Cache{source: source, cfg: cfg, endpoints: map[string]*cached[[]Endpoint]{}}
	c.models = &cached[*index]{what: "the model catalog", ttl: cfg.TTL, cfg: &c.cfg, fetch: c.fetchModels}
	return c
}

func (c *Cache) fetchModels(ctx context.Context) (*index, error) {
	models, err := c.source.Models(ctx)
	if err != nil {
		return nil, err
	}
	return newIndex(models), nil
}

// List returns every model, in the source's order.
func (c *Cache) List(ctx context.Context) ([]Model, error) {
	x, err := c.models.get(ctx)
	if err != nil {
		return nil, err
	}
	return cloneAll(x.models, Model.clone), nil
}

// Get returns the model that id names, as [Catalog] describes.
func (c *Cache) Get(ctx context.Context, id string) (Model, error) {
	x, err := c.models.get(ctx)
	if err != nil {
		return Model{}, err
	}
	return x.get(id)
}

// Refresh fetches the list of models now, or joins a fetch that is under way.
// If that fails it returns the error, and the cache keeps what it had.
func (c *Cache) Refresh(ctx context.Context) error { return c.models.refresh(ctx) }

// Endpoints returns each provider's offer of the model that id names, which it
// resolves as Get does.
func (c *Cache) Endpoints(ctx context.Context, id string) ([]Endpoint, error) {
	m, err := c.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	endpoints, err := c.endpointsOf(cmp.Or(m.AliasFor, m.ID)).get(ctx)
	return cloneAll(endpoints, Endpoint.clone), err
}

func (c *Cache) endpointsOf(id string) *cached[[]Endpoint] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.endpoints[id] == nil {
		c.endpoints[id] = &cached[[]Endpoint]{
			what: fmt.Sprintf("the endpoints of %q", id),
			ttl:  c.cfg.EndpointsTTL,
			cfg:  &c.cfg,
			fetch: func(ctx context.Context) ([]Endpoint, error) {
				endpoints, err := c.source.Endpoints(ctx, id)
				return cloneAll(endpoints, Endpoint.clone), err
			},
		}
	}
	return c.endpoints[id]
}
