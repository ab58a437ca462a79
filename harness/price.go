package harness

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/extent"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

// headroom is the ceiling, as a multiple of the list price, where the caller sets
// none. The list price is one provider's, and routing needs room to pick another.
const headroom = 2

// rate is what one unit may cost, over all the models of a request.
type rate struct {
	// list is the highest list price. The service holds endpoints to a ceiling on
	// that, but tiers and caches multiply it, by at most surcharge.
	list, surcharge decimal.Decimal
	// extra is the highest price of a model that lists zero and has a dearer tier.
	extra decimal.Decimal
}

// include takes in a model's list price, and the prices that may replace it.
func (r *rate) include(list catalog.Price, others ...catalog.Price) error {
	base, worst := decimal.Zero, decimal.Zero
	for i, p := range append([]catalog.Price{list}, others...) {
		if p.Variable() {
			return errors.New("one of its prices is variable")
		}
		if !p.Known() {
			continue
		}
		d := decimal.RequireFromString(p.String())
		if worst = decimal.Max(worst, d); i == 0 {
			base = d
		}
	}
	r.list = decimal.Max(r.list, base)
	if base.IsZero() {
		r.extra = decimal.Max(r.extra, worst)
	} else if !worst.Equal(base) {
		const places = 9
		r.surcharge = decimal.Max(r.surcharge, worst.DivRound(base, places+1).RoundCeil(places))
	}
	return nil
}

// settle returns the ceiling for the wire, for 10^scale units, and the most that
// one unit then costs.
func (r *rate) settle(own model.USD, scale int32) (ceiling model.USD, most decimal.Decimal, err error) {
	times := decimal.NewFromInt(headroom)
	if ceiling = own; !own.IsSet() {
		ceiling, err = money.Ceil(r.list.Mul(times).Shift(scale))
	}
	most = money.Decimal(ceiling).Shift(-scale).Mul(decimal.Max(r.surcharge, decimal.NewFromInt(1)))
	return ceiling, decimal.Max(most, r.extra.Mul(times)), err
}

// price sets the cost of the bound, and the ceiling that it depends on.
func (b *bound) price(req *model.Request, in *extent.Input, models []catalog.Model) error {
	var prompt, completion, request, image rate
	for _, m := range models {
		if err := checkModel(req, in, m); err != nil {
			return fmt.Errorf("model %q %w", m.ID, err)
		}
		list, worst := m.Pricing, m.Pricing.Worst()
		// Some providers write to their cache, and charge for it, unasked.
		reading := []catalog.Price{worst.Prompt, worst.CacheWrite}
		if in.CachesLong {
			reading = append(reading, worst.CacheWrite1h, doubled(worst.Prompt))
		}
		if in.HasMedia() {
			reading = append(reading, worst.Audio, worst.ImageToken)
		}
		err := errors.Join(prompt.include(list.Prompt, reading...), completion.include(list.Completion, worst.Completion, worst.Reasoning),
			request.include(list.Request, worst.Request))
		if in.Images > 0 {
			err = errors.Join(err, image.include(list.Image, worst.Image))
		}
		if err != nil {
			return fmt.Errorf("model %q: %w", m.ID, err)
		}
	}

	const million = 6
	own := req.Routing.MaxPrice()
	var errs [5]error
	var perPrompt, perCompletion, perRequest, perImage decimal.Decimal
	b.ceiling.Prompt, perPrompt, errs[0] = prompt.settle(own.Prompt, million)
	b.ceiling.Completion, perCompletion, errs[1] = completion.settle(own.Completion, million)
	b.ceiling.Request, perRequest, errs[2] = request.settle(own.Request, 0)
	if in.Images > 0 {
		b.ceiling.Image, perImage, errs[3] = image.settle(own.Image, 0)
	}
	fixed := perPrompt.Mul(decimal.NewFromInt(b.fixed[tokens])).Add(perImage.Mul(decimal.NewFromInt(int64(in.Images)))).Add(perRequest)
	input, _ := money.Ceil(fixed)
	output, _ := money.Ceil(perCompletion)
	b.fixed[cost], b.perToken[cost] = money.Pico(input), money.Pico(output)
	// If twice the whole is in range, so is every part and sum of it.
	_, errs[4] = money.Ceil(fixed.Add(perCompletion.Mul(decimal.NewFromInt(int64(b.output)))).Mul(decimal.NewFromInt(2)))
	return errors.Join(errs[:]...)
}

// doubled is what Anthropic charges to cache for an hour, which not every listing says.
func doubled(p catalog.Price) catalog.Price {
	return catalog.MustPrice(decimal.RequireFromString(p.String()).Mul(decimal.NewFromInt(2)).String())
}

// checkModel refuses the models whose bill is not a matter of tokens.
func checkModel(req *model.Request, in *extent.Input, m catalog.Model) error {
	switch {
	case !m.Priced():
		return errors.New("has no fixed price; name a model that has one")
	case slices.ContainsFunc(m.Outputs, func(kind catalog.Modality) bool { return kind != catalog.Text }):
		return errors.New("can answer with images or sound, which an output limit does not bound")
	case m.Pricing.WebSearch.Known() && (strings.Contains(m.ID, "search") || strings.HasPrefix(m.ID, "perplexity/")):
		return errors.New("searches the web as often as it likes, and each search is billed")
	case in.Files > 0 && !m.Accepts(catalog.File) && !slices.ContainsFunc(req.Plugins, parsesForFree):
		return errors.New(`cannot read files, which the service would parse at a price for each page; ` +
			`use the file-parser plugin with the engine "cloudflare-ai"`)
	}
	return nil
}

// harmlessExtra are the keys of Options.Extra that are known not to add to a bill.
var harmlessExtra = []string{
	"metadata", "trace", "debug", "verbosity", "logprobs", "top_logprobs", "prompt_cache_key", "reasoning_effort", "transforms",
}

// checkOpenEnded refuses what makes the service do, and bill, more than one call.
func checkOpenEnded(req *model.Request) error {
	if len(req.ServerTools) > 0 {
		return fmt.Errorf("the server tool %q runs as often as the model likes", req.ServerTools[0].Type)
	}
	for _, id := range slices.Concat([]string{req.Model}, req.Fallbacks) {
		if strings.Contains(id, ":online") || strings.Contains(id, "@preset/") {
			return fmt.Errorf("%q brings searches or settings whose cost is not listed", id)
		}
	}
	for _, p := range req.Plugins {
		if !slices.Contains([]string{"response-healing", "context-compression", "moderation"}, p.ID) && !parsesForFree(p) && !disabled(p) {
			return fmt.Errorf("the plugin %q has a cost of its own", p.ID)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(req.Extra)) {
		if !slices.Contains(harmlessExtra, key) {
			return fmt.Errorf("what the field %q in Extra does to the bill is unknown", key)
		}
	}
	return nil
}

func disabled(p model.Plugin) bool { return p.Settings["enabled"] == false }

func parsesForFree(p model.Plugin) bool {
	var engine string
	switch pdf := p.Settings["pdf"].(type) {
	case map[string]any:
		engine, _ = pdf["engine"].(string)
	case map[string]string:
		engine = pdf["engine"]
	}
	return p.ID == "file-parser" && !disabled(p) && slices.Contains([]string{"cloudflare-ai", "pdf-text", "native"}, engine)
}
