package openrouter

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

// maxBatch keeps a ticket from asking for any amount of memory.
const maxBatch = 100_000

// batchesURL is beside the base URL, outside its version.
func (c *Client) batchesURL(id ...string) string {
	return c.base.JoinPath(append([]string{"../beta/batches"}, id...)...).String()
}

// checkBatch returns the one model of a batch. check returns that of a request.
func checkBatch(count int, check func(i int) (modelID string, err error)) (modelID string, err error) {
	if count == 0 || count > maxBatch {
		return "", failure(model.ErrInvalidRequest, "a batch needs from 1 to %d requests, and this one has %d", maxBatch, count)
	}
	for i := range count {
		id, err := check(i)
		if modelID = cmp.Or(modelID, id); err == nil && id != modelID {
			err = fmt.Errorf("a batch has one model, and this asks for %q after %q", id, modelID)
		}
		if err != nil {
			e, _ := errors.AsType[*model.Error](invalid(err))
			e = new(*e) // that of the catalog is shared
			e.Message = fmt.Sprintf("request %d: %s", i, e.Message)
			return "", e
		}
	}
	return modelID, nil
}

func notInBatch(what string) error {
	return failure(model.ErrUnsupported, "the service has no batches with %s; use model.FanOut, which gives the same outcomes", what)
}

// batchOrder returns the order for count requests. A request's custom id is its index,
// followed by whatever encode says that a reader of its answer must know.
func (c *Client) batchOrder(path, modelID string, count int, encode func(ctx context.Context, i int) (note string, _ body, _ error)) *jobOrder {
	return &jobOrder{
		call:   model.Call{Model: modelID, Job: &model.Purchase{Calls: count}},
		prices: &batchPrices{priceList: priceList{c.prices, c}},
		target: c.batchesURL(),
		facts:  url.Values{"count": {strconv.Itoa(count)}},
		encode: func(ctx context.Context) (body, error) {
			name, _ := json.Marshal(modelID)
			// The service reads this as a stream, and refuses requests that come before the rest.
			out := fmt.Appendf(nil, `{"endpoint":%q,"model":%s,"requests":[`, path, name)
			for i := range count {
				note, pieces, err := encode(ctx, i)
				if err != nil {
					return nil, fmt.Errorf("request %d: %w", i, err)
				}
				out = fmt.Appendf(out, `{"custom_id":"%d%s","body":`, i, note)
				for _, piece := range pieces {
					out = append(out, piece...)
				}
				out = append(out, "},"...)
			}
			return body{append(out[:len(out)-1], "]}"...)}, nil
		},
	}
}

type batchState struct {
	jobState
	Model  string `json:"model"`
	Counts struct {
		Completed *int `json:"completed"`
		Failed    int  `json:"failed"`
	} `json:"request_counts"`
	// Results are read one by one, so that one of an odd shape spoils no other.
	Results []json.RawMessage `json:"results"`
}

// batchResult is the answer to one request.
type batchResult struct {
	ID       string `json:"custom_id"`
	Response *struct {
		Status int             `json:"status_code"`
		Body   json.RawMessage `json:"body"`
	} `json:"response"`
	Error *wireError `json:"error"`
}

// batchReader returns how to look at a batch whose answers decode reads.
func batchReader[Res any](c *Client, decode func(note string, answer []byte) (Res, error)) func(context.Context, jobName) (model.Job[model.Batch[Res]], error) {
	return func(ctx context.Context, name jobName) (job model.Job[model.Batch[Res]], err error) {
		count, _ := strconv.Atoi(name.facts.Get("count"))
		if count < 1 || count > maxBatch {
			return job, failure(model.ErrInvalidRequest, "the ticket does not say how many requests the batch has")
		}
		s, err := lookAt(ctx, c, c.batchesURL(url.PathEscape(name.id)), name.id, func(s *batchState) *jobState { return &s.jobState })
		if err != nil {
			return job, err
		}
		if s.Status == "completed" && s.Results == nil {
			return job, failure(model.ErrBadResponse, "the batch has completed, and the response has no results")
		}
		answered := s.Counts.Completed
		job = jobOf[model.Batch[Res]](c, &s.jobState, count, answered != nil && *answered == 0 && s.Status != "completed")
		if job.Total = count; answered != nil {
			job.Done = min(max(*answered+s.Counts.Failed, 0), count)
		}
		if job.Status == model.JobCompleted {
			job.Done, job.Result = count, &model.Batch[Res]{
				Items: itemsOf(c, s.Results, count, decode),
				Usage: job.Usage, ID: name.id, Model: strings.Clone(s.Model),
			}
		}
		return job, nil
	}
}

// itemsOf puts each result at the index of its request. Of two for one request neither is
// believed, and one for no request is left out.
func itemsOf[Res any](c *Client, results []json.RawMessage, count int, decode func(note string, answer []byte) (Res, error)) []model.Item[Res] {
	items, seen := make([]model.Item[Res], count), make([]bool, count)
	for _, text := range results {
		var result batchResult
		unfit := json.Unmarshal(text, &result) // which reads on beyond a field of the wrong type
		index, note, _ := strings.Cut(result.ID, "-")
		i, err := strconv.Atoi(index)
		if err != nil || i >= count || strconv.Itoa(i) != index {
			continue
		}
		switch item := &items[i]; {
		case seen[i]:
			*item = model.Item[Res]{Err: misfit("the batch has more than one result for this request")}
		case result.Error != nil:
			item.Err = result.Error.typed(http.StatusOK, nil)
		case unfit != nil || result.Response == nil:
			item.Err = misfit("the result of this request is malformed")
		case result.Response.Status >= http.StatusMultipleChoices:
			item.Err = statusError(result.Response.Status, nil, result.Response.Body)
		default:
			item.Result, item.Err = decode(note, result.Response.Body)
		}
		seen[i] = true
	}
	for i := range items {
		if !seen[i] {
			items[i].Err = misfit("the batch has no result for this request")
		}
		items[i].Err = c.redact(items[i].Err)
	}
	return items
}

func decodeResult[T any](text []byte, answer *T) error {
	if err := wirejson.Unmarshal(text, answer); err != nil {
		return malformed(err, string(text))
	}
	return nil
}
