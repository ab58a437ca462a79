package openroutertest

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

const recordingFormat = 1

// relay gets responses from elsewhere: a real service, or a recording of one.
type relay interface {
	exchange(r *http.Request, body []byte) (savedResponse, *apiError)
}

// recording is the file's content.
type recording struct {
	Format    int        `json:"format"`
	Exchanges []exchange `json:"exchanges"`
}

type exchange struct {
	Request  savedRequest  `json:"request"`
	Response savedResponse `json:"response"`
}

type savedRequest struct {
	Method string `json:"method"`
	// Path follows the base URL, and includes the query.
	Path string          `json:"path"`
	Body json.RawMessage `json:"body,omitempty"`
}

type savedResponse struct {
	Status int               `json:"status"`
	Header map[string]string `json:"header,omitempty"`
	// Body is for text, and Binary for the rest.
	Body   string `json:"body,omitempty"`
	Binary []byte `json:"binary,omitempty"`
	// Dropped says that the connection broke after the body.
	Dropped bool `json:"dropped,omitempty"`
}

// saveRequest keeps a body that is not JSON, such as an upload, as a digest.
func saveRequest(r *http.Request, body []byte) savedRequest {
	if len(body) > 0 && !json.Valid(body) {
		// A multipart boundary is random.
		if _, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); params["boundary"] != "" {
			body = bytes.ReplaceAll(body, []byte(params["boundary"]), nil)
		}
		body = fmt.Appendf(nil, `{"sha256":"%x"}`, sha256.Sum256(body))
	}
	return savedRequest{r.Method, strings.TrimPrefix(r.URL.RequestURI(), basePath), body}
}

func (s *Server) serveRelayed(w http.ResponseWriter, r *http.Request) {
	resp, err := s.relayed(w, r)
	if err != nil {
		err.write(w)
		return
	}
	for name, value := range resp.Header {
		w.Header().Set(name, value)
	}
	w.WriteHeader(resp.Status)
	(&responder{w, r.Context()}).send(resp.Body + string(resp.Binary))
	if resp.Dropped {
		panic(http.ErrAbortHandler)
	}
}

func (s *Server) relayed(w http.ResponseWriter, r *http.Request) (savedResponse, *apiError) {
	body, err := readBody(w, r)
	if err != nil {
		return savedResponse{}, err
	}
	chat := r.URL.Path == basePath+"/chat/completions"
	if chat {
		// Whether the request is well formed is for the service to say.
		c, _ := parseCall(r.Header, body)
		s.capture(c.Request)
	}
	if !strings.HasPrefix(r.URL.Path, basePath+"/") {
		return savedResponse{}, refuse(http.StatusNotFound, "openroutertest relays only paths under %s", basePath)
	}
	if err := authenticate(r); err != nil {
		return savedResponse{}, err
	}
	resp, err := s.relay.exchange(r, body)
	if err == nil && chat && resp.Status == http.StatusOK {
		s.account.add(resp.reported(), false)
	}
	return resp, err
}

// reported returns the usage that a chat response states, which is all that
// the server can know of another's bill.
func (r savedResponse) reported() model.Usage {
	payloads := []string{r.Body}
	if strings.HasPrefix(r.Header["Content-Type"], contentStream) {
		payloads = strings.Split("\n"+r.Body, "\ndata:")
	}
	var last struct {
		Usage usage `json:"usage"`
	}
	for _, payload := range payloads {
		// A decoder stops at the end of the value, before any comment. What is
		// not JSON has no usage.
		_ = json.NewDecoder(strings.NewReader(payload)).Decode(&last)
	}
	u := last.Usage
	total := model.Usage{
		PromptTokens: u.PromptTokens, CompletionTokens: u.CompletionTokens, TotalTokens: u.TotalTokens,
		CachedTokens: u.PromptDetails.Cached, CacheWriteTokens: u.PromptDetails.CacheWrite,
		ReasoningTokens: u.CompletionDetails.Reasoning,
	}
	amounts := []json.Number{u.Cost}
	if u.BYOK {
		amounts = append(amounts, u.CostDetails.Upstream)
	}
	for _, amount := range amounts {
		cost, err := model.ParseUSD(amount.String())
		if err != nil {
			total.UnpricedCalls = 1
		}
		total = total.Add(model.Usage{Cost: cost})
	}
	return total
}
