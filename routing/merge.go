package routing

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/internal/money"
)

// Merge returns p combined with the preferences of a lower level, such as an
// agent's with its task's. What lower states replaces what p states, except
// that restrictions only ever tighten.
func (p Preferences) Merge(lower Preferences) Preferences {
	if p.f == nil {
		return lower
	}
	if lower.f == nil {
		return p
	}
	a, b := p.f, lower.f
	merged := &fields{
		Order:             replace(a.Order, b.Order),
		Quantizations:     replace(a.Quantizations, b.Quantizations),
		AllowFallbacks:    cmp.Or(b.AllowFallbacks, a.AllowFallbacks),
		RequireParameters: cmp.Or(b.RequireParameters, a.RequireParameters),
		Sort:              sorting{cmp.Or(b.Sort.By, a.Sort.By), cmp.Or(b.Sort.Partition, a.Sort.Partition)},
		MinThroughput:     cmp.Or(b.MinThroughput, a.MinThroughput),
		MaxLatency:        cmp.Or(b.MaxLatency, a.MaxLatency),

		Only:           intersect(a.Only, b.Only),
		Ignore:         union(a.Ignore, b.Ignore),
		DataCollection: cmp.Or(b.DataCollection, a.DataCollection),
		ZDR:            a.ZDR || b.ZDR,
		Distillable:    a.Distillable || b.Distillable,
		MaxPrice: Price{
			Prompt:     lowest(a.MaxPrice.Prompt, b.MaxPrice.Prompt),
			Completion: lowest(a.MaxPrice.Completion, b.MaxPrice.Completion),
			Request:    lowest(a.MaxPrice.Request, b.MaxPrice.Request),
			Image:      lowest(a.MaxPrice.Image, b.MaxPrice.Image),
			Audio:      lowest(a.MaxPrice.Audio, b.MaxPrice.Audio),
		},
	}
	if a.DataCollection == deny {
		merged.DataCollection = deny
	}
	return Preferences{merged}
}

// Privacy returns only the restrictions on where data may go: the part of p
// that must follow the data, to whichever model sees it next.
func (p Preferences) Privacy() Preferences {
	f := p.f
	if f == nil || f.Only == nil && len(f.Ignore) == 0 && f.DataCollection != deny && !f.ZDR {
		return Preferences{}
	}
	private := &fields{Only: f.Only, Ignore: f.Ignore, ZDR: f.ZDR}
	if f.DataCollection == deny {
		private.DataCollection = deny
	}
	return Preferences{private}
}

func replace(a, b []string) []string {
	if len(b) > 0 {
		return b
	}
	return a
}

func union(a, b []string) []string {
	all := slices.Clip(a)
	for _, slug := range b {
		if !slices.Contains(all, slug) {
			all = append(all, slug)
		}
	}
	return all
}

// intersect returns what both allow-lists admit. A nil list admits everything
// and an empty one nothing.
func intersect(a, b []string) []string {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	both := []string{}
	for _, x := range a {
		for _, y := range b {
			switch {
			case covers(x, y):
				both = union(both, []string{y})
			case covers(y, x):
				both = union(both, []string{x})
			}
		}
	}
	return both
}

// covers reports whether a slug admits another: itself, or one of its regions
// and variants. A service tier is admitted only by name.
func covers(slug, other string) bool {
	base, variant, _ := strings.Cut(other, "/")
	return strings.EqualFold(slug, other) || strings.EqualFold(slug, base) && variant != "priority" && variant != "flex"
}

func lowest(a, b money.USD) money.USD {
	if !a.IsSet() || b.IsSet() && b.Cmp(a) < 0 {
		return b
	}
	return a
}
