package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/internal/suggest"
)

const (
	freeSuffix = ":free"
	presetMark = "@preset/"
)

// index is an immutable list of models that can be searched by name.
type index struct {
	models []Model
	// byName holds positions in models, under ids and canonical slugs.
	byName map[string]int
}

func newIndex(models []Model) *index {
	x := &index{make([]Model, 0, len(models)), make(map[string]int, 2*len(models))}
	claim := func(name string, position int) bool {
		_, taken := x.byName[name]
		if !taken {
			x.byName[name] = position
		}
		return !taken
	}
	for _, m := range models {
		if claim(m.ID, len(x.models)) {
			x.models = append(x.models, m.clone())
		}
	}
	// Slugs come second, so that none hides an id. A variant gets the slug with
	// its own suffix, which leaves the bare slug to the plain listing.
	for i, m := range x.models {
		if m.CanonicalSlug == "" || m.Alias() {
			continue
		}
		slug := m.CanonicalSlug
		if colon := strings.IndexByte(m.ID, ':'); colon >= 0 && !strings.Contains(slug, ":") {
			slug += m.ID[colon:]
		}
		claim(slug, i)
	}
	return x
}

func (x *index) get(id string) (Model, error) {
	i, ok := x.byName[id]
	if !ok {
		i, ok = x.byName[listingName(id)]
	}
	if !ok {
		return Model{}, fmt.Errorf("%w: %q%s", ErrNotFound, id, x.hint(id))
	}
	return x.models[i].clone(), nil
}

// listingName strips from an id the parts that choose how a request is served
// and not which listing serves it.
func listingName(id string) string {
	id, _, _ = strings.Cut(id, presetMark)
	name, suffixes, _ := strings.Cut(id, ":")
	if name == id {
		return id
	}
	for suffix := range strings.SplitSeq(suffixes, ":") {
		switch suffix {
		case "floor", "nitro", "exacto", "online":
		default:
			name += ":" + suffix
		}
	}
	return name
}

func (x *index) hint(id string) string {
	if strings.HasPrefix(id, presetMark) {
		return "; a preset does not tell its model, so write author/model" + id
	}
	name := listingName(id)
	plain, _, _ := strings.Cut(name, ":")
	// These slips are likely, but too many letters away to count as typos.
	for _, other := range []string{plain, plain + freeSuffix, "~" + plain} {
		if i, ok := x.byName[other]; ok {
			return fmt.Sprintf("; did you mean %q?", x.models[i].ID)
		}
	}
	ids := make([]string, len(x.models))
	for i := range x.models {
		ids[i] = x.models[i].ID
		if _, slug, ok := strings.Cut(ids[i], "/"); ok && slug == name {
			return fmt.Sprintf("; did you mean %q?", ids[i])
		}
	}
	return suggest.Hint(name, slices.Values(ids))
}
