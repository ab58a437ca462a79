package openroutertest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/internal/money"
	"github.com/agentmesh/agentmesh/model"
)

var batchKinds = map[string]string{"/v1/chat/completions": "chat-batch", "/v1/embeddings": "embeddings-batch"}

type batchOrder struct {
	Endpoint string `json:"endpoint"`
	Model    string `json:"model"`
	Requests []struct {
		ID   string          `json:"custom_id"`
		Body json.RawMessage `json:"body"`
	} `json:"requests"`
}

func (o *batchOrder) read(body []byte) error {
	if err := json.Unmarshal(body, o); err != nil {
		return err
	}
	stream := json.NewDecoder(bytes.NewReader(body))
	_, _ = stream.Token() // the body is known to be JSON
	var before []any
	for stream.More() {
		key, _ := stream.Token()
		if key == "requests" || stream.Decode(new(json.RawMessage)) != nil {
			break
		}
		before = append(before, key)
	}
	switch {
	case !slices.Contains(before, "endpoint") || !slices.Contains(before, "model"):
		return errors.New("endpoint and model must come before requests")
	case batchKinds[o.Endpoint] == "":
		return fmt.Errorf("openroutertest has no batches for %q", o.Endpoint)
	case len(o.Requests) == 0:
		return errors.New("requests is empty")
	}
	seen := map[string]bool{"": true}
	for _, r := range o.Requests {
		var own struct{ Model string }
		if json.Unmarshal(r.Body, &own) != nil || seen[r.ID] || cmp.Or(own.Model, o.Model) != o.Model {
			return fmt.Errorf("the request %q needs a custom_id of its own, and a body for the model of the batch", r.ID)
		}
		seen[r.ID] = true
	}
	return nil
}

// batch is a job's requests, answered.
type batch struct {
	*job
	order   batchOrder
	results []object
	failed  int
	spent   model.Usage
}

func (s *Server) startBatch(w *responder, r *http.Request) *apiError {
	body, refusal := readBody(w, r)
	if refusal != nil {
		return refusal
	}
	b := &batch{results: []object{}}
	err := b.order.read(body)
	m, listed := s.find(b.order.Model)
	if err == nil && !listed {
		err = fmt.Errorf("%s is not a valid model ID%s", b.order.Model, s.hint(b.order.Model))
	}
	if refusal := s.screen(r, err); refusal != nil {
		return refusal
	}
	b.job = &job{Kind: batchKinds[b.order.Endpoint], ID: s.jobID("batch_"), Model: m.ID, Body: body, describe: b.describeBatch}
	s.jobs.start(w, b.job, "validating", func() {
		if b.course.End == model.JobCompleted {
			b.work(s, w, r.Header, m)
		}
		half, _ := money.Nearest(money.Decimal(b.spent.Cost).Div(decimal.NewFromInt(2))) // less than an amount is one
		b.Cost = cmp.Or(b.course.Cost, half)
		b.spent.Cost = b.Cost
		s.account.add(b.spent, b.course.BYOK)
	})
	return nil
}

// work answers the requests in their order, and lists the results in the opposite one.
func (b *batch) work(s *Server, w *responder, header http.Header, m Model) {
	ask := s.batchedChat
	if b.Kind == "embeddings-batch" {
		ask = s.batchedEmbeddings
	}
	for i, request := range b.order.Requests {
		result := withNulls(object{"id": fmt.Sprint("batch_req_", i), "custom_id": request.ID}, "response", "error")
		g, answer, refusal := ask(w, header, m, request.Body)
		if refusal == nil && g.Fault != nil {
			refusal = failure(http.StatusBadGateway, "", "", "")
			if f, ok := g.Fault.(HTTPError); ok {
				refusal = failure(cmp.Or(f.Status, http.StatusInternalServerError), f.Message, g.Provider, f.ProviderMessage)
			}
		}
		if refusal != nil {
			result["error"] = refusal
			b.failed++
		} else {
			result["response"] = object{"status_code": http.StatusOK, "request_id": g.id, "body": answer}
			b.spent = b.spent.Add(model.Usage{
				PromptTokens: g.PromptTokens, CompletionTokens: g.CompletionTokens, TotalTokens: g.PromptTokens + g.CompletionTokens, Cost: g.Cost,
			})
		}
		if !slices.Contains(b.course.Missing, i) {
			b.results = append(b.results, result)
		}
		if slices.Contains(b.course.Repeated, i) {
			b.results = append(b.results, result)
		}
	}
	slices.Reverse(b.results)
}

func (s *Server) batchedChat(w *responder, header http.Header, m Model, body []byte) (g *generation, answer any, refusal *apiError) {
	c, err := parseCall(header, body)
	c.Model = m.ID
	s.capture(c.Request)
	if err == nil {
		c.prefs, err = parsePreferences(c.wire.Provider)
	}
	if err = cmp.Or(err, c.validate()); err != nil {
		return nil, nil, refuse(http.StatusBadRequest, "%v", err)
	}
	to, refusal := s.route(c, m.ID)
	var reply Reply
	if refusal == nil {
		reply, refusal = s.nextReply(w.ctx, c.Request)
	}
	if reply.NoCost = true; refusal == nil { // only the batch has one
		g, refusal = s.generate(c, to, reply)
	}
	if refusal != nil {
		return nil, nil, refusal
	}
	return g, g.completion(), nil
}

func (s *Server) batchedEmbeddings(w *responder, header http.Header, m Model, body []byte) (g *generation, answer any, refusal *apiError) {
	s.jobs.calls.Add(1)
	op, work := Operation{Kind: "embeddings", Model: m.ID, Header: header.Clone(), Body: body}, new(embedWork)
	if err := cmp.Or(json.Unmarshal(body, work), work.read(&op)); err != nil {
		return nil, nil, refuse(http.StatusBadRequest, "%v", err)
	}
	if len(op.Media) > 0 || op.Field("provider") != "" || op.Field("input_type") != "" {
		return nil, nil, refuse(http.StatusBadRequest, "Media, input_type and provider are not supported in a batch")
	}
	result, refusal := s.operations.next(w, op)
	if refusal != nil {
		return nil, nil, refusal
	}
	work.perform(&op, &result)
	g = &generation{Reply: result.Reply, id: s.jobID("gen-"), created: time.Now()}
	g.Model, g.NoCost = m.ID, true
	if err := g.price(m); err != nil {
		return nil, nil, refuse(http.StatusBadRequest, "openroutertest: cannot price the result: %v", err)
	}
	return g, json.RawMessage(work.render(g, &result).last), nil
}

func (b *batch) describeBatch(status string) object {
	total := len(b.order.Requests)
	counts := object{"total": total, "completed": 0, "failed": 0}
	answer := withNulls(object{
		"id": b.ID, "object": "batch", "endpoint": b.order.Endpoint, "model": b.Model, "completion_window": "24h",
		"status": status, "created_at": listedAt, "request_counts": counts,
	}, "finalized_at", "usage", "results", "error")
	switch status {
	case "validating":
	case "in_progress":
		counts["completed"] = min(b.Polls, total-1)
	case string(model.JobCompleted):
		counts["completed"], counts["failed"], answer["results"] = total-b.failed, b.failed, b.results
	default:
		answer["error"] = object{"message": b.course.Reason}
	}
	if usage := b.usage(status); usage != nil {
		usage["prompt_tokens"], usage["completion_tokens"], usage["total_tokens"] = b.spent.PromptTokens, b.spent.CompletionTokens, b.spent.TotalTokens
		answer["usage"] = usage
	}
	return answer
}
