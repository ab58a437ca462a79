package openrouter

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

// lookUpTimeout bounds the wait for a bill that an answer did not hold.
const lookUpTimeout = 20 * time.Second

// immediate is an operation that answers at once. It does not embed its endpoint,
// whose client would make it a chat.
type immediate[Req, Res any] struct {
	endpoint endpoint[Req, Res]
	can      func(ctx context.Context, modelID string) (model.Capabilities, error)
}

// ReportsAttempts marks the operation as one that passes each attempt through the gate.
func (immediate[Req, Res]) ReportsAttempts() {}

func (o immediate[Req, Res]) Do(ctx context.Context, req Req) (Res, error) {
	return o.endpoint.Do(ctx, req)
}

func (o immediate[Req, Res]) Capabilities(ctx context.Context, modelID string) (model.Capabilities, error) {
	return o.can(ctx, modelID)
}

// piecemeal is an operation that can also show its result as it is made.
type piecemeal[Req, Res any] struct{ immediate[Req, Res] }

func (o piecemeal[Req, Res]) Stream(ctx context.Context, req Req) iter.Seq2[model.Piece[Res], error] {
	return o.endpoint.stream(ctx, req)
}

func unnamedModel() error {
	return failure(model.ErrInvalidRequest, "no model: set Model on the request, since Config.DefaultModel is for text")
}

// listed returns what the catalog says of a model, narrowed to the output of one operation.
func (c *Client) listed(output model.Modality, narrow func(catalog.Model, *model.Capabilities)) func(context.Context, string) (model.Capabilities, error) {
	return func(ctx context.Context, id string) (model.Capabilities, error) {
		if output == model.ModalityText {
			id = cmp.Or(id, c.cfg.DefaultModel)
		}
		if id == "" {
			return model.Capabilities{}, unnamedModel()
		}
		m, err := c.prices.Get(ctx, id)
		if err != nil {
			return model.Capabilities{}, err
		}
		can := m.Capabilities()
		if can.Outputs = nil; m.Produces(output) {
			can.Outputs = []model.Modality{output}
		}
		narrow(m, &can)
		return can, nil
	}
}

// submit writes the body anew, so that each attempt opens its media, and posts it. The
// caller must close the reply.
func submit[Wire, Res any](ctx context.Context, c *Client, t *trip[Res], path string, wire *Wire, media attachments, stream bool) (*reply, error) {
	payload, err := encodeBody(ctx, wire, media)
	if err != nil || ctx.Err() != nil {
		return nil, unsendable(ctx, err)
	}
	return t.post(ctx, c, c.base.JoinPath(path).String(), payload, stream)
}

// signature is what the answers of all operations may have.
type signature struct {
	ID       string     `json:"id"`
	Model    string     `json:"model"`
	Provider string     `json:"provider"`
	Usage    *wireUsage `json:"usage"`
	Error    *wireError `json:"error"`
}

// sign fills in a receipt, and returns the error that the answer reports. It copies
// the names, which would keep all of a large answer in memory.
func (s *signature) sign(r *model.Receipt) error {
	r.ID = cmp.Or(strings.Clone(s.ID), r.ID)
	r.Model = cmp.Or(strings.Clone(s.Model), r.Model)
	r.Provider = cmp.Or(strings.Clone(s.Provider), r.Provider)
	if s.Usage != nil {
		r.Usage = s.Usage.typed()
	}
	if s.Error != nil {
		return s.Error.typed(http.StatusOK, nil)
	}
	return nil
}

// readAnswer decodes the rest of a reply, as from gives it. The strings in answer are
// parts of the body, so that base64 is not copied on its way.
func readAnswer[T any](r *reply, from io.Reader, answer *T) error {
	text, err := io.ReadAll(from)
	if err != nil {
		return r.explain(err, model.ErrTruncated)
	}
	if err := wirejson.UnmarshalShared(text, answer); err != nil {
		return malformed(err, string(text[:min(len(text), 2*maxMessage)]))
	}
	return nil
}

// readEventsOf decodes each event of a stream, as from gives it, until take fails.
func readEventsOf[T any](r *reply, from io.Reader, take func(*T) error) error {
	return readData(r, from, func(data string) error {
		var event T
		if err := wirejson.UnmarshalString(data, &event); err != nil {
			return malformed(err, data)
		}
		return take(&event)
	})
}

// misfit reports an answer that is whole and paid for, but not what was asked. Asking
// again would buy the same.
func misfit(format string, args ...any) error {
	e := failure(model.ErrBadResponse, format, args...)
	e.Retryable = false
	return e
}

func noAnswer(of string) error { return failure(model.ErrUnavailable, "the response holds no %s", of) }

// invalid makes err the reason for refusing a request.
func invalid(err error) error {
	if _, typed := errors.AsType[*model.Error](err); typed || err == nil {
		return err
	}
	return failure(model.ErrInvalidRequest, "%v", err)
}

// lookUpBill sets the usage of a receipt from the service's record, and reports whether it could.
func (c *Client) lookUpBill(ctx context.Context, generation string, r *model.Receipt) bool {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	g, err := c.Generation(ctx, generation)
	if err == nil {
		r.Usage, r.Model, r.Provider = g.Usage, cmp.Or(g.Model, r.Model), cmp.Or(g.Provider, r.Provider)
	}
	return err == nil
}
