package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
)

const (
	maxBodyBytes = 4 << 10
	runTimeout   = 3 * time.Minute
)

// Handler serves POST /research and GET /models.
type Handler struct {
	http.ServeMux
	pipeline *mesh.Pipeline[Report]
	catalog  catalog.Catalog
}

// NewHandler is given the pipeline by name; see [App].
func NewHandler(pipeline *mesh.Pipeline[Report], models catalog.Catalog) *Handler {
	h := &Handler{pipeline: pipeline, catalog: models}
	h.HandleFunc("POST /research", h.research)
	h.HandleFunc("GET /models", h.models)
	return h
}

type answer struct {
	RunID string      `json:"run_id"`
	State Report      `json:"state"`
	Usage model.Usage `json:"usage"`
	Error string      `json:"error,omitempty"`
}

func (h *Handler) research(w http.ResponseWriter, r *http.Request) {
	topic, ok := readTopic(w, r)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), runTimeout)
	defer cancel()

	ctx = harness.WithBudget(ctx, harness.Budget{MaxCost: model.MustUSD("0.50")})
	res, err := h.pipeline.Run(ctx, Report{Topic: topic})
	// res.State and res.Usage hold what was done and spent, also when err is not nil.
	status, body := http.StatusOK, answer{RunID: res.RunID, State: res.State, Usage: res.Usage}
	if err != nil {
		// A provider's words may concern the account, which is not the caller's business.
		status, body.Error = http.StatusBadGateway, "the run did not finish; the log has the cause under its run_id"
	}
	respond(w, status, body)
}

// readTopic returns the topic of a request, or refuses the request.
func readTopic(w http.ResponseWriter, r *http.Request) (string, bool) {
	data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, "the body is too large")
		return "", false
	}
	var body struct{ Topic string }
	if err != nil || json.Unmarshal(data, &body) != nil || strings.TrimSpace(body.Topic) == "" {
		refuse(w, http.StatusBadRequest, `send JSON with a "topic"`)
		return "", false
	}
	return strings.Join(strings.Fields(body.Topic), " "), true
}

// models lists the models that the researcher could run on, the cheapest first.
func (h *Handler) models(w http.ResponseWriter, r *http.Request) {
	found, err := catalog.Find(r.Context(), h.catalog, catalog.Query{Tools: true})
	if err != nil {
		refuse(w, http.StatusBadGateway, "the catalog is not available")
		return
	}
	ids := make([]string, len(found))
	for i, m := range found {
		ids[i] = m.ID
	}
	respond(w, http.StatusOK, ids)
}

func refuse(w http.ResponseWriter, status int, reason string) {
	respond(w, status, map[string]string{"error": reason})
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
