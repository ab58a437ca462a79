package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/routing"
)

// ChatBatcher returns the client for batches of chats, which the service works through
// within a day, typically at half the price. A batch has one model and only text, and takes
// no routing. The service has no batches of images, speech or video: use [model.FanOut].
func (c *Client) ChatBatcher() model.Batcher[model.Request, model.Response] {
	return remote[[]model.Request, model.Batch[model.Response]]{c, chatBatchJob, c.prepareChats, batchReader(c, decodeChatResult)}
}

// EmbedBatcher is [Client.ChatBatcher] for embeddings of Texts.
func (c *Client) EmbedBatcher() model.Batcher[model.EmbedRequest, model.Embeddings] {
	return remote[[]model.EmbedRequest, model.Batch[model.Embeddings]]{c, embedJob, c.prepareEmbeddingBatch, batchReader(c, decodeEmbedResult)}
}

func (c *Client) prepareChats(ctx context.Context, requests []model.Request) (*jobOrder, error) {
	chats := make([]*model.Request, len(requests))
	modelID, err := checkBatch(len(requests), func(i int) (string, error) {
		chat := c.withDefaults(&requests[i])
		chat.Routing, chats[i] = routing.New(), chat
		switch _, err := c.steer("a batch", requests[i].Routing, nil); {
		case err != nil:
			return "", err
		case chat.AsksForMedia() || hasMedia(chat.Messages):
			return "", notInBatch("media")
		case len(chat.Fallbacks) > 0:
			return "", notInBatch("fallback models")
		}
		return chat.Model, cmp.Or(checkRequest(chat), c.checkHonoured(chat), c.preflight(ctx, chat))
	})
	if err != nil {
		return nil, err
	}
	o := c.batchOrder("/v1/chat/completions", modelID, len(chats), func(ctx context.Context, i int) (string, body, error) {
		chats[i].Routing = routing.New() // a batch does not take the ceiling that a cap has set
		payload, err := encodeRequest(ctx, chats[i], false)
		return "", payload, err
	})
	o.call.Job.Chats = chats
	return o, nil
}

func decodeChatResult(_ string, text []byte) (resp model.Response, err error) {
	var whole completion
	a := answer{sent: true}
	if err = decodeResult(text, &whole); err == nil {
		err = cmp.Or(a.add(&whole, false), a.check())
	}
	a.fill(&resp, err)
	return resp, err
}

func (c *Client) prepareEmbeddingBatch(_ context.Context, requests []model.EmbedRequest) (*jobOrder, error) {
	all := make([]*embedding, len(requests))
	modelID, err := checkBatch(len(requests), func(i int) (_ string, err error) {
		req := requests[i]
		switch _, err := c.steer("a batch", req.Routing, nil); {
		case err != nil:
			return "", err
		case len(req.Inputs) > 0:
			return "", notInBatch("Inputs, but only with Texts")
		case req.InputType != "":
			return "", notInBatch("an InputType")
		}
		if all[i], err = newEmbedding(req, routing.New()); err == nil {
			all[i].wire.Encoding = "float" // the only form that batches are documented to give
		}
		return req.Model, err
	})
	if err != nil {
		return nil, err
	}
	o := c.batchOrder("/v1/embeddings", modelID, len(all), func(ctx context.Context, i int) (string, body, error) {
		payload, err := encodeBody(ctx, &all[i].wire, nil)
		return fmt.Sprintf("-%d-%d", all[i].count, requests[i].Dimensions), payload, err
	})
	o.call.Bound = func(ctx context.Context, capped model.Caps) (sum model.Bound, err error) {
		for i, e := range all {
			l := e.size.limits(c, modelID, new(routing.New()), model.Bound{Cost: requests[i].MaxCost})
			l.cost = func(ctx context.Context) (cost decimal.Decimal, err error) {
				m, err := o.prices.Get(ctx, modelID)
				if err == nil && !m.Priced() {
					err = fmt.Errorf("the catalog has no fixed price for %q", modelID)
				}
				if err == nil {
					cost, _, err = e.size.price(m, e.size.text, routing.Price{})
				}
				return cost, err
			}
			most, unbounded := l.bound(ctx, capped)
			sum.Tokens += most.Tokens
			if sum.Cost, err = sum.Cost.Add(most.Cost); unbounded != nil || err != nil {
				return sum, fmt.Errorf("request %d: %w", i, errors.Join(unbounded, err))
			}
		}
		return sum, nil
	}
	return o, nil
}

// decodeEmbedResult has the count and the dimensions that were asked for in note.
func decodeEmbedResult(note string, text []byte) (res model.Embeddings, err error) {
	inputs, length, _ := strings.Cut(note, "-")
	count, badCount := strconv.Atoi(inputs)
	dimensions, badLength := strconv.Atoi(length)
	if badCount != nil || badLength != nil {
		return res, misfit("the result has an id that no request had")
	}
	var answer embedAnswer
	res.Usage = (*wireUsage)(nil).typed()
	if err = cmp.Or(decodeResult(text, &answer), answer.sign(&res.Receipt)); err == nil {
		res.Vectors, err = answer.vectors(count, dimensions)
	}
	return res, err
}
