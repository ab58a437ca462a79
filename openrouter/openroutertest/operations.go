package openroutertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/agentmesh/agentmesh/model"
)

// Operation is a request for embeddings, ranks, pictures, speech or a transcript, as the
// server read it from the wire. Treat it as read-only.
type Operation struct {
	// Kind is what it asks for: "embeddings", "rerank", "image", "speech" or "transcription".
	Kind  string
	Model string
	// Text is the query, the prompt, or what is to be spoken.
	Text string
	// Inputs has the text of each input to embed, or document to rank.
	Inputs []string
	// Media has all the media of the request, in order.
	Media  []model.Media
	Stream bool

	Header http.Header
	Body   []byte
}

// Field is as [Request.Field].
func (o Operation) Field(name string) string { return Request{Body: o.Body}.Field(name) }

// Result is the answer to an [Operation]. The server makes up what is not set, always
// the same for the same request. Of Reply it uses Images, Audio, Transcript, and the
// fields from Model on.
//
// A picture is billed only once it is finished: a Delay comes after the previews, and a
// caller who leaves before its end pays nothing.
type Result struct {
	Reply
	// Vectors and Ranks are sent as they are, so they may be wrong on purpose.
	Vectors [][]float32
	Ranks   []model.Rank
	// Buffered answers a request for a stream of pictures in one piece, as most providers do.
	Buffered bool
}

// operations is the server's part for the calls that are no chat and answer at once.
type operations struct {
	mu      sync.Mutex
	script  []Result
	handler func(Operation) Result
	seen    []Operation
}

// ScriptOperations queues results. Each operation that the server accepts takes the next.
func (s *Server) ScriptOperations(results ...Result) {
	s.operations.mu.Lock()
	defer s.operations.mu.Unlock()
	s.operations.script = append(s.operations.script, results...)
}

// HandleOperations sets the function that computes a result when none is queued. It is
// as that of [Server.Handle]. Without one, the result is made up.
func (s *Server) HandleOperations(result func(Operation) Result) {
	s.operations.mu.Lock()
	defer s.operations.mu.Unlock()
	s.operations.handler = result
}

// Operations returns the operations so far in order of arrival, refused ones included.
// Legacy completions are among [Server.Requests], as chats of one message.
func (s *Server) Operations() []Operation {
	s.operations.mu.Lock()
	defer s.operations.mu.Unlock()
	return slices.Clone(s.operations.seen)
}

func operationModels() []Model {
	usd := model.MustUSD
	return []Model{
		{ID: "openai/text-embedding-3-small", PromptPrice: usd("0.02"), ContextLength: 8192, Outputs: []model.Modality{"embeddings"}},
		{
			ID: "example/embed-anything", PromptPrice: usd("0.2"), ContextLength: 8192,
			Inputs: []model.Modality{"image", "audio", "video", "file"}, Outputs: []model.Modality{"embeddings"},
		},
		{ID: "voyageai/rerank-2.5-lite", PromptPrice: usd("0.02"), ContextLength: 32_000, Inputs: []model.Modality{"image"}, Outputs: []model.Modality{"rerank"}},
		{ID: "bytedance-seed/seedream-4.5", CompletionPrice: usd("40"), ContextLength: 4096, Inputs: []model.Modality{"image"}, Outputs: []model.Modality{"image"}},
		{ID: "hexgrad/kokoro-82m", PromptPrice: usd("0.62"), ContextLength: 4096, Outputs: []model.Modality{"speech"}},
		{
			ID: "openai/gpt-4o-mini-transcribe", PromptPrice: usd("1.25"), CompletionPrice: usd("5"),
			Inputs: []model.Modality{"audio"}, Outputs: []model.Modality{"transcription"},
		},
	}
}

// work is what one kind of operation does with a request.
type work interface {
	// read fills in op from the request, which has been decoded into the work.
	read(op *Operation) error
	// perform makes up what the result lacks, with its tokens.
	perform(op *Operation, result *Result)
	render(g *generation, result *Result) rendering
}

func (o *operations) route(s *Server, mux *http.ServeMux) {
	// keys are those that the endpoint takes in its provider object, or none for all.
	serve := func(path, kind string, fresh func() work, keys ...string) {
		mux.HandleFunc("POST "+basePath+path, func(w http.ResponseWriter, r *http.Request) {
			if err := o.serve(s, &responder{w, r.Context()}, r, kind, fresh(), keys); err != nil {
				err.write(w)
			}
		})
	}
	serve("/embeddings", "embeddings", func() work { return new(embedWork) })
	serve("/rerank", "rerank", func() work { return new(rerankWork) })
	serve("/images", "image", func() work { return new(imageWork) }, "order", "only", "ignore", "sort", "allow_fallbacks", "options")
	serve("/audio/speech", "speech", func() work { return new(speechWork) }, "options")
	serve("/audio/transcriptions", "transcription", func() work { return new(transcriptWork) }, "options")
	mux.HandleFunc("POST "+basePath+"/completions", s.serveCompletion)
	mux.Handle("GET "+basePath+"/images/models/{author}/{slug}/endpoints", endpoint(s.listImageOffers))
}

func (o *operations) serve(s *Server, w *responder, r *http.Request, kind string, job work, keys []string) *apiError {
	op, to, refusal := o.accept(s, w, r, kind, job, keys)
	if refusal != nil {
		return refusal
	}
	result, refusal := o.next(w, op)
	if refusal != nil {
		return refusal
	}
	job.perform(&op, &result)
	g := &generation{Reply: result.Reply, id: fmt.Sprintf("gen-%d", s.account.serial.Add(1)), created: time.Now(), streamed: op.Stream}
	g.Model, g.Provider, g.FinishReason = cmp.Or(g.Model, to.model.ID), cmp.Or(g.Provider, to.provider), model.FinishStop
	if err := g.price(to.model); err != nil {
		return refuse(http.StatusBadRequest, "openroutertest: cannot price the result: %v", err)
	}
	job.render(g, &result).deliver(w, g, func() { s.account.bill(g) })
	return nil
}

func (o *operations) accept(s *Server, w *responder, r *http.Request, kind string, job work, keys []string) (op Operation, to route, refusal *apiError) {
	op = Operation{Kind: kind, Header: r.Header.Clone()}
	if op.Body, refusal = readBody(w, r); refusal != nil {
		return op, to, refusal
	}
	var common struct {
		Model    string                     `json:"model"`
		Provider map[string]json.RawMessage `json:"provider"`
	}
	err := cmp.Or(json.Unmarshal(op.Body, &common), json.Unmarshal(op.Body, job), job.read(&op))
	op.Model = common.Model
	o.mu.Lock()
	o.seen = append(o.seen, op)
	o.mu.Unlock()

	for key := range common.Provider {
		if keys != nil && !slices.Contains(keys, key) {
			err = fmt.Errorf("provider: this endpoint takes no %q", key)
		}
	}
	if keys != nil {
		delete(common.Provider, "options")
	}
	prefs, unknown := parsePreferences(json.RawMessage(encode(common.Provider)))
	if refusal = s.screen(r, cmp.Or(err, unknown)); refusal != nil {
		return op, to, refusal
	}
	m, listed := s.find(op.Model)
	providers := prefs.admitted(m.providers())
	switch {
	case !listed:
		return op, to, refuse(http.StatusBadRequest, "%s is not a valid model ID%s", op.Model, s.hint(op.Model))
	case !slices.Contains(m.outputs(), model.Modality(kind)):
		return op, to, refuse(http.StatusBadRequest, "%s makes %q, and not %s", m.ID, m.outputs(), kind)
	case len(op.Media) > 0 && len(m.Inputs) == 0 && kind != "speech":
		return op, to, refuse(http.StatusBadRequest, "%s reads only text", m.ID)
	case !prefs.affords(m):
		return op, to, refuse(http.StatusNotFound, "No endpoints found that satisfy the max price for this request.")
	case len(providers) == 0:
		return op, to, refuse(http.StatusNotFound, "No allowed providers are available for %s, which is served by %q.", m.ID, m.providers())
	}
	return op, route{m, providers[0]}, nil
}

// screen refuses a wrong key, then a malformed request, then a key that is spent.
func (s *Server) screen(r *http.Request, malformed error) *apiError {
	switch refusal := authenticate(r); {
	case refusal != nil:
		return refusal
	case malformed != nil:
		return refuse(http.StatusBadRequest, "%v", malformed)
	case s.keyLimit.IsSet() && s.remaining().Sign() <= 0:
		return refuse(http.StatusPaymentRequired, "Key limit exceeded: its $%s are spent.", s.keyLimit)
	}
	return nil
}

func (o *operations) next(w *responder, op Operation) (Result, *apiError) {
	o.mu.Lock()
	script, handler := o.script, o.handler
	if len(script) > 0 {
		o.script = script[1:]
	}
	o.mu.Unlock()

	switch {
	case len(script) > 0:
		return script[0], nil
	case handler == nil:
		return Result{}, nil
	}
	computed := make(chan Result, 1)
	if _, refusal := compute(w.ctx, func(Request) Reply { computed <- handler(op); return Reply{} }, Request{}); refusal != nil {
		return Result{}, refusal
	}
	return <-computed, nil
}
