package openrouter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

// maxCatalogPages is far more than the catalog needs, at 500 models a page.
const maxCatalogPages = 100

// Catalog returns the service's models, of every output modality, with their
// prices and abilities. Every call returns the same cache, which fetches
// nothing until it is asked.
func (c *Client) Catalog() *catalog.Cache { return c.catalog }

func newCatalog(c *Client) *catalog.Cache {
	return catalog.NewCache(catalogSource{c}, catalog.CacheConfig{OnError: c.cfg.OnCatalogError})
}

type catalogSource struct{ client *Client }

type catalogPage struct {
	Data  []json.RawMessage `json:"data"`
	Links struct {
		Next string `json:"next"`
	} `json:"links"`
}

// Models fails rather than return a part of the list or none of it, which
// would displace a whole one in the cache.
func (s catalogSource) Models(ctx context.Context) ([]catalog.Model, error) {
	var rows []json.RawMessage
	visited := map[string]bool{}
	// Unless asked for all, the service lists only the models that write text.
	for ref := "models?output_modalities=all"; ref != ""; {
		if visited[ref] || len(visited) == maxCatalogPages {
			return nil, fmt.Errorf("the list of models has no end: gave up after page %d", len(visited))
		}
		visited[ref] = true
		// get refuses a link that leads to another origin.
		page, err := get[catalogPage](ctx, s.client, ref)
		if err != nil {
			return nil, err
		}
		rows, ref = append(rows, page.Data...), page.Links.Next
	}
	if len(rows) == 0 {
		return nil, errors.New("the server lists no models")
	}
	return readCatalogRows(rows, (*catalogModel).read)
}

type catalogEndpoints struct {
	Data struct {
		Endpoints []json.RawMessage `json:"endpoints"`
	} `json:"data"`
}

func (s catalogSource) Endpoints(ctx context.Context, id string) ([]catalog.Endpoint, error) {
	segments := strings.Split(id, "/")
	for i, segment := range segments {
		if segment == "." || segment == ".." {
			return nil, errors.New("the model's id cannot be part of a URL")
		}
		segments[i] = url.PathEscape(segment)
	}
	body, err := get[catalogEndpoints](ctx, s.client, "models/"+strings.Join(segments, "/")+"/endpoints")
	if err != nil {
		return nil, err
	}
	if body.Data.Endpoints == nil {
		return nil, errors.New("the server's answer has no list of endpoints")
	}
	return readCatalogRows(body.Data.Endpoints, (*catalogEndpoint).read)
}

// readCatalogRows decodes each row alone and skips the malformed ones, so that
// one cannot sink the rest. It fails only if all are malformed.
func readCatalogRows[Wire, T any](rows []json.RawMessage, read func(*Wire) (T, error)) ([]T, error) {
	items := make([]T, 0, len(rows))
	var firstErr error
	for _, row := range rows {
		var wire Wire
		var item T
		err := wirejson.Unmarshal(row, &wire)
		if err == nil {
			item, err = read(&wire)
		}
		if err == nil {
			items = append(items, item)
		} else if firstErr == nil {
			firstErr = err
		}
	}
	if len(items) == 0 && firstErr != nil {
		return nil, fmt.Errorf("no row of the list can be read; the first: %w", firstErr)
	}
	return items, nil
}

type catalogModel struct {
	ID            string       `json:"id"`
	CanonicalSlug string       `json:"canonical_slug"`
	Name          string       `json:"name"`
	Description   string       `json:"description"`
	Created       float64      `json:"created"`
	Expiration    string       `json:"expiration_date"`
	ContextLength catalogCount `json:"context_length"`
	Architecture  struct {
		Inputs    []model.Modality `json:"input_modalities"`
		Outputs   []model.Modality `json:"output_modalities"`
		Tokenizer string           `json:"tokenizer"`
	} `json:"architecture"`
	Pricing     catalogPricing `json:"pricing"`
	TopProvider struct {
		ContextLength catalogCount `json:"context_length"`
		MaxOutput     catalogCount `json:"max_completion_tokens"`
		Moderated     bool         `json:"is_moderated"`
	} `json:"top_provider"`
	Parameters []string `json:"supported_parameters"`
	Voices     []string `json:"supported_voices"`
	Reasoning  struct {
		Mandatory bool     `json:"mandatory"`
		Efforts   []string `json:"supported_efforts"`
	} `json:"reasoning"`
	AliasTarget struct {
		Slug string `json:"slug"`
	} `json:"alias_target"`
}

func (w *catalogModel) read() (catalog.Model, error) {
	if w.ID == "" {
		return catalog.Model{}, errors.New("a model has no id")
	}
	m := catalog.Model{
		ID:               w.ID,
		CanonicalSlug:    w.CanonicalSlug,
		AliasFor:         w.AliasTarget.Slug,
		Name:             w.Name,
		Description:      w.Description,
		ContextLength:    cmp.Or(w.ContextLength.int(), w.TopProvider.ContextLength.int()),
		MaxOutputTokens:  w.TopProvider.MaxOutput.int(),
		Pricing:          w.Pricing.read(),
		Inputs:           w.Architecture.Inputs,
		Outputs:          w.Architecture.Outputs,
		Parameters:       w.Parameters,
		ReasoningEfforts: w.Reasoning.Efforts,
		Voices:           w.Voices,
		AlwaysReasons:    w.Reasoning.Mandatory,
		Moderated:        w.TopProvider.Moderated,
	}
	// Aliases name this tokenizer too, but their prices are real.
	m.Router = w.Architecture.Tokenizer == "Router" && !m.Alias()
	if w.Created > 0 {
		m.Created = time.Unix(int64(w.Created), 0).UTC()
	}
	if w.Expiration != "" {
		day, _, _ := strings.Cut(w.Expiration, "T")
		var err error
		if m.Expires, err = time.Parse(time.DateOnly, day); err != nil {
			return catalog.Model{}, fmt.Errorf("the expiration date of %q: %w", w.ID, err)
		}
	}
	return m, nil
}

type catalogEndpoint struct {
	Provider        string         `json:"provider_name"`
	Tag             string         `json:"tag"`
	Quantization    string         `json:"quantization"`
	ContextLength   catalogCount   `json:"context_length"`
	MaxPrompt       catalogCount   `json:"max_prompt_tokens"`
	MaxOutput       catalogCount   `json:"max_completion_tokens"`
	Pricing         catalogPricing `json:"pricing"`
	Parameters      []string       `json:"supported_parameters"`
	ImplicitCaching bool           `json:"supports_implicit_caching"`
	Status          float64        `json:"status"`
	Uptime          *float64       `json:"uptime_last_30m"`
	LatencyMillis   catalogMedian  `json:"latency_last_30m"`
	Throughput      catalogMedian  `json:"throughput_last_30m"`
}

type catalogMedian struct {
	P50 float64 `json:"p50"`
}

func (w *catalogEndpoint) read() (catalog.Endpoint, error) {
	if w.Provider == "" && w.Tag == "" {
		return catalog.Endpoint{}, errors.New("an endpoint names no provider")
	}
	return catalog.Endpoint{
		Provider:        w.Provider,
		Tag:             w.Tag,
		Quantization:    w.Quantization,
		ContextLength:   w.ContextLength.int(),
		MaxPromptTokens: w.MaxPrompt.int(),
		MaxOutputTokens: w.MaxOutput.int(),
		Pricing:         w.Pricing.read(),
		Parameters:      w.Parameters,
		ImplicitCaching: w.ImplicitCaching,
		Degraded:        w.Status < 0,
		Uptime:          w.Uptime,
		Latency:         time.Duration(w.LatencyMillis.P50 * float64(time.Millisecond)),
		Throughput:      w.Throughput.P50,
	}, nil
}

// catalogPricing is a pricing object, or one entry of its overrides.
type catalogPricing struct {
	Prompt         catalogPrice `json:"prompt"`
	Completion     catalogPrice `json:"completion"`
	Reasoning      catalogPrice `json:"internal_reasoning"`
	CacheRead      catalogPrice `json:"input_cache_read"`
	CacheWrite     catalogPrice `json:"input_cache_write"`
	CacheWrite1h   catalogPrice `json:"input_cache_write_1h"`
	Audio          catalogPrice `json:"audio"`
	AudioCacheRead catalogPrice `json:"input_audio_cache"`
	AudioOutput    catalogPrice `json:"audio_output"`
	Image          catalogPrice `json:"image"`
	ImageOutput    catalogPrice `json:"image_output"`
	ImageToken     catalogPrice `json:"image_token"`
	Request        catalogPrice `json:"request"`
	WebSearch      catalogPrice `json:"web_search"`

	Discount  float64          `json:"discount"`
	Overrides []catalogPricing `json:"overrides"`

	MinPromptTokens *catalogCount `json:"min_prompt_tokens"`
	UTCStart        catalogCount  `json:"utc_start"`
	UTCEnd          catalogCount  `json:"utc_end"`
}

func (w *catalogPricing) read() catalog.Pricing {
	p := catalog.Pricing{
		Prompt: w.Prompt.value, Completion: w.Completion.value, Reasoning: w.Reasoning.value,
		CacheRead: w.CacheRead.value, CacheWrite: w.CacheWrite.value, CacheWrite1h: w.CacheWrite1h.value,
		Audio: w.Audio.value, AudioCacheRead: w.AudioCacheRead.value, AudioOutput: w.AudioOutput.value,
		Image: w.Image.value, ImageOutput: w.ImageOutput.value, ImageToken: w.ImageToken.value,
		Request: w.Request.value, WebSearch: w.WebSearch.value,
		Discount: w.Discount,
	}
	for i := range w.Overrides {
		p.Tiers = append(p.Tiers, w.Overrides[i].readTier())
	}
	return p
}

func (w *catalogPricing) readTier() catalog.Tier {
	t := catalog.Tier{From: w.UTCStart.clock(), Until: w.UTCEnd.clock(), Pricing: w.read()}
	if w.MinPromptTokens != nil {
		t.AbovePromptTokens = w.MinPromptTokens.int()
	} else if t.From == t.Until {
		// The condition is of a kind that we do not know. As a tier that may
		// hold at any hour, it can raise an estimate but not lower one.
		t.From, t.Until = 0, 24*time.Hour
	}
	return t
}

// catalogPrice is a price written as a string or as a number.
type catalogPrice struct{ value catalog.Price }

// UnmarshalJSON takes what it cannot read for variable: there is a charge, and
// we do not know it.
func (p *catalogPrice) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	price, err := catalog.ParsePrice(strings.Trim(string(data), `"`))
	if err != nil {
		price = catalog.MustPrice("-1")
	}
	p.value = price
	return nil
}

// catalogCount is a whole number, which the spec sometimes types as a float.
type catalogCount float64

func (n catalogCount) int() int { return int(min(max(n, 0), math.MaxInt32)) }

// clock reads a time of day that is written as the number HHMM.
func (n catalogCount) clock() time.Duration {
	return time.Duration(n.int()/100)*time.Hour + time.Duration(n.int()%100)*time.Minute
}
