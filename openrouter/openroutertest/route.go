package openroutertest

import (
	"net/http"
	"slices"
	"time"
)

// route is who serves a call.
type route struct {
	model    Model
	provider string
}

// candidates returns the ids to try, in order. One unknown id spoils the
// request, since the service checks them all before it tries any.
func (s *Server) candidates(c *call) ([]string, *apiError) {
	var ids []string
	for _, id := range append([]string{c.Model}, c.wire.Models...) {
		if id == "" || slices.Contains(ids, id) {
			continue
		}
		if _, ok := s.find(id); !ok {
			return nil, refuse(http.StatusBadRequest, "%s is not a valid model ID%s", id, s.hint(id))
		}
		ids = append(ids, id)
	}
	if ids == nil {
		ids = []string{s.models[0].ID}
	}
	return ids, nil
}

func (s *Server) route(c *call, id string) (route, *apiError) {
	m, _ := s.find(id)
	if m.Router {
		i := slices.IndexFunc(s.models, func(m Model) bool { return !m.Router && m.admit(c) == nil })
		if i < 0 {
			return route{}, refuse(http.StatusNotFound, "No endpoints found for %s.", id)
		}
		m = s.models[i]
	}
	if err := m.admit(c); err != nil {
		return route{}, err
	}
	providers := c.prefs.admitted(m.providers())
	to := route{m, providers[0]}
	if s.alternate {
		to.provider = s.upstreams.next(providers, c.SessionID)
	}
	if err := s.turns.check(c.wire.Messages, to.provider); err != nil {
		return route{}, failure(http.StatusBadRequest, "", to.provider, err.Error())
	}
	return to, nil
}

// admit says why m cannot serve c, or returns nil.
func (m Model) admit(c *call) *apiError {
	switch prompt := promptTokens(c.Request); {
	case !m.Expires.IsZero() && m.Expires.Before(time.Now()):
		return refuse(http.StatusNotFound, "No endpoints found for %s.", m.ID)
	case m.NoTools && len(c.Tools) > 0:
		return refuse(http.StatusNotFound, "No endpoints found for %s that support tool use.", m.ID)
	case !c.prefs.affords(m):
		return refuse(http.StatusNotFound, "No endpoints found that satisfy the max price for this request: "+
			"%s costs $%s and $%s for a million prompt and completion tokens.", m.ID, m.PromptPrice, m.CompletionPrice)
	case len(c.prefs.admitted(m.providers())) == 0:
		return refuse(http.StatusNotFound, "No allowed providers are available for %s, which is served by %q.",
			m.ID, m.providers())
	case c.MaxTokens > m.contextLength()-prompt:
		return refuse(http.StatusBadRequest, "This endpoint's maximum context length is %d tokens. "+
			"However, you requested about %d of input and %d in the output. Please reduce the length of either one.",
			m.contextLength(), prompt, c.MaxTokens)
	}
	return m.admitMedia(c)
}
