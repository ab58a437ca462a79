package harness

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/extent"
	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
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

// include takes in a model's list price, followed by the prices that may replace it.
func (r *rate) include(prices []catalog.Price) error {
	base, worst := decimal.Zero, decimal.Zero
	for i, p := range prices {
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
		ratio, rest := worst.QuoRem(base, places)
		if !rest.IsZero() {
			ratio = ratio.Add(decimal.New(1, -places))
		}
		r.surcharge = decimal.Max(r.surcharge, ratio)
	}
	return nil
}

// settle returns the ceiling for the wire, for 10^scale units, and the most that
// one unit then costs, in 1e-12 dollars.
func (r *rate) settle(own model.USD, scale int32) (ceiling model.USD, most int64, err error) {
	times := decimal.NewFromInt(headroom)
	if ceiling = own; !own.IsSet() {
		ceiling, err = money.Ceil(r.list.Mul(times).Shift(scale))
	}
	exact := money.Decimal(ceiling).Shift(-scale).Mul(decimal.Max(r.surcharge, decimal.NewFromInt(1)))
	rounded, overflow := money.Ceil(decimal.Max(exact, r.extra.Mul(times)))
	return ceiling, max(money.Pico(rounded), 0), errors.Join(err, overflow)
}

// quote is the prices of one model that bear on a request. Each group has the list
// price first.
type quote struct {
	prompt         [6]catalog.Price
	completion     [3]catalog.Price
	request, image [2]catalog.Price
}

func quoteOf(list *catalog.Pricing, in *extent.Input) quote {
	worst := list.Worst()
	q := quote{
		// Some providers write to their cache, and charge for it, unasked.
		prompt:     [...]catalog.Price{list.Prompt, worst.Prompt, worst.CacheWrite, 5: {}},
		completion: [...]catalog.Price{list.Completion, worst.Completion, worst.Reasoning},
		request:    [...]catalog.Price{list.Request, worst.Request},
	}
	if in.CachesLong {
		// Anthropic charges double to cache for an hour, which not every listing says.
		q.prompt[1] = catalog.MustPrice(decimal.RequireFromString(worst.Prompt.String()).Mul(decimal.NewFromInt(2)).String())
		q.prompt[3] = worst.CacheWrite1h
	}
	if in.HasMedia() {
		q.prompt[4], q.prompt[5] = worst.Audio, worst.ImageToken
	}
	if in.Images > 0 {
		q.image = [...]catalog.Price{list.Image, worst.Image}
	}
	return q
}

// tariff is a ceiling, and the most that each unit costs under it.
type tariff struct {
	ceiling                            routing.Price
	prompt, completion, request, image int64
}

func tariffOf(own routing.Price, quotes []quote) (t tariff, err error) {
	var prompt, completion, request, image rate
	for _, q := range quotes {
		err = cmp.Or(err, prompt.include(q.prompt[:]), completion.include(q.completion[:]), request.include(q.request[:]), image.include(q.image[:]))
	}
	const million = 6
	var errs [4]error
	t.ceiling.Prompt, t.prompt, errs[0] = prompt.settle(own.Prompt, million)
	t.ceiling.Completion, t.completion, errs[1] = completion.settle(own.Completion, million)
	t.ceiling.Request, t.request, errs[2] = request.settle(own.Request, 0)
	t.ceiling.Image, t.image, errs[3] = image.settle(own.Image, 0)
	return t, cmp.Or(err, cmp.Or(errs[:]...))
}

// tariffs spares most calls the decimal arithmetic, which takes far longer than
// all the rest of the gate. The key is every input, so no entry goes stale.
var tariffs struct {
	sync.Mutex
	known map[tariffKey]tariff
}

type tariffKey struct {
	own routing.Price
	quote
}

func rememberedTariff(own routing.Price, quotes []quote) (tariff, error) {
	if len(quotes) != 1 {
		return tariffOf(own, quotes)
	}
	key := tariffKey{own, quotes[0]}
	tariffs.Lock()
	defer tariffs.Unlock()
	if t, ok := tariffs.known[key]; ok {
		return t, nil
	}
	const mostKept = 512
	if tariffs.known == nil || len(tariffs.known) >= mostKept {
		tariffs.known = map[tariffKey]tariff{}
	}
	t, err := tariffOf(own, quotes)
	if err == nil {
		tariffs.known[key] = t
	}
	return t, err
}

// price sets the cost of the bound, and the ceiling that it depends on.
func (b *bound) price(req *model.Request, in *extent.Input, models []catalog.Model) error {
	quotes := make([]quote, 0, 1)
	for _, m := range models {
		if err := checkModel(req, in, m); err != nil {
			return fmt.Errorf("model %q %w", m.ID, err)
		}
		quotes = append(quotes, quoteOf(&m.Pricing, in))
	}
	own := req.Routing.MaxPrice()
	// A ceiling that was meant for other models must not make a free call a paid one.
	if own != (routing.Price{}) && !slices.ContainsFunc(models, func(m catalog.Model) bool { return !m.Free() }) {
		own = routing.Price{}
	}
	t, err := rememberedTariff(own, quotes)
	if err != nil {
		return fmt.Errorf("model %q: %w", req.Model, err)
	}
	// Half the range leaves room for the error of a float, and for sums.
	most := float64(t.prompt)*float64(b.fixed[tokens]) + float64(t.image)*float64(in.Images) + float64(t.request) + float64(t.completion)*float64(b.output)
	if most > math.MaxInt64/2 {
		return errors.New("its cost may run into millions of dollars")
	}
	if b.ceiling = t.ceiling; in.Images == 0 {
		b.ceiling.Image = model.USD{}
	}
	b.fixed[cost], b.perToken[cost] = t.prompt*b.fixed[tokens]+t.image*int64(in.Images)+t.request, t.completion
	return nil
}
