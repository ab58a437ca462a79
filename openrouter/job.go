package openrouter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// The kinds of job, as tickets and traces name them.
const (
	videoJob     = "video"
	chatBatchJob = "chat-batch"
	embedJob     = "embeddings-batch"
)

const maxJobID = 256

// remote is a kind of job. Whatever is common to them is here: the journal, the gate,
// the one start, and the bill at the end.
type remote[Req, Res any] struct {
	client *Client
	kind   string
	// prepare checks a request before anything is paid, and returns how to make it.
	prepare func(ctx context.Context, req Req) (*jobOrder, error)
	look    func(ctx context.Context, name jobName) (model.Job[Res], error)
}

// jobOrder is a job that is ready to be started.
type jobOrder struct {
	call   model.Call
	prices catalog.Catalog
	target string
	// encode is called for each attempt, once the gate has tightened the request.
	encode func(context.Context) (body, error)
	// facts go into the ticket, for whoever polls.
	facts url.Values
}

// jobName is the name in a ticket: "kind/id?facts".
type jobName struct {
	kind, id string
	facts    url.Values
}

func (n jobName) String() string { return n.kind + "/" + url.PathEscape(n.id) + "?" + n.facts.Encode() }

func validJobID(id string) bool { return strings.Trim(id, ".") != "" && len(id) <= maxJobID }

func parseTicket(ticket model.Ticket, kind string) (jobName, error) {
	path, query, _ := strings.Cut(ticket.Name(), "?")
	escaped, ours := strings.CutPrefix(path, kind+"/")
	id, badID := url.PathUnescape(escaped)
	facts, badFacts := url.ParseQuery(query)
	if !ours || badID != nil || badFacts != nil || !validJobID(id) {
		return jobName{}, failure(model.ErrInvalidRequest, "%.80q is not the ticket of a job of the kind %q", ticket, kind)
	}
	return jobName{kind, id, facts}, nil
}

// ReportsAttempts marks the remote as one that passes each attempt through the gate.
func (remote[Req, Res]) ReportsAttempts() {}

func (r remote[Req, Res]) Start(ctx context.Context, req Req) (model.Job[Res], error) {
	c := r.client
	return model.StartJob[Res](ctx, r.kind, req, func(ctx context.Context) (ticket model.Ticket, spent model.Usage, _ error) {
		o, err := r.prepare(ctx, req)
		if err != nil {
			return "", spent, c.redact(err)
		}
		o.call.Operation = r.kind
		err = c.cfg.Retry.start().do(ctx, func() (final bool, err error) {
			var usage model.Usage
			ticket, usage, err = c.buy(ctx, o)
			spent = spent.Add(usage)
			return usage.UnpricedCalls != 0, err // it may have been bought
		})
		return ticket, spent, err
	})
}

func (c *Client) buy(ctx context.Context, o *jobOrder) (model.Ticket, model.Usage, error) {
	return model.BuyJob(catalog.NewContext(ctx, o.prices), o.call, func(ctx context.Context) (string, error) {
		payload, err := o.encode(ctx)
		if err != nil {
			return "", c.redact(unsendable(ctx, err))
		}
		id, err := c.submitJob(ctx, o.target, payload)
		if err = c.redact(err); err != nil && !turnedAway(err) {
			return "", c.redact(&model.Error{Kind: model.ErrOutcomeUnknown, Service: service, Err: err, Message: fmt.Sprintf(
				"the %s job may have been bought, so its start is not sent again; look in the account's activity: %v", o.call.Operation, err)})
		}
		return jobName{o.call.Operation, id, o.facts}.String(), err
	})
}

func (c *Client) submitJob(ctx context.Context, target string, payload body) (id string, err error) {
	r, err := c.send(ctx, http.MethodPost, target, payload, false)
	if err != nil {
		return "", err
	}
	defer r.close()
	var accepted struct {
		ID    string     `json:"id"`
		Error *wireError `json:"error"`
	}
	switch err := readAnswer(r, r, &accepted); {
	case err != nil:
		return "", err
	case validJobID(accepted.ID): // if it has failed already, a poll will say so
		return accepted.ID, nil
	case accepted.Error != nil:
		return "", accepted.Error.typed(http.StatusOK, nil)
	}
	return "", failure(model.ErrBadResponse, "the response names no job")
}

// turnedAway reports whether it is certain that a start bought nothing. A server's error
// may come after the provider has taken the job, unless it says that none would.
func turnedAway(err error) bool {
	const overloaded = 529
	e, typed := errors.AsType[*model.Error](err)
	return typed && !lost(e) && (e.Kind != model.ErrUnavailable || e.Status == http.StatusServiceUnavailable || e.Status == overloaded)
}

func (r remote[Req, Res]) Poll(ctx context.Context, ticket model.Ticket) (job model.Job[Res], err error) {
	name, err := parseTicket(ticket, r.kind)
	if err == nil {
		job, err = r.look(ctx, name)
	}
	if err != nil {
		return model.Job[Res]{Ticket: ticket}, r.client.redact(err)
	}
	if job.Ticket = ticket; job.Status.Ended() {
		model.EndJob(ctx, ticket, job.Status, job.Usage)
	}
	return job, nil
}

// PollJob lets a budget that is short find the jobs that have ended.
func (p priceList) PollJob(ctx context.Context, ticket model.Ticket) {
	switch kind, _, _ := strings.Cut(string(ticket), "/"); kind {
	case videoJob:
		_, _ = p.client.VideoMaker().Poll(ctx, ticket)
	case chatBatchJob:
		_, _ = p.client.ChatBatcher().Poll(ctx, ticket)
	case embedJob:
		_, _ = p.client.EmbedBatcher().Poll(ctx, ticket)
	}
}

// jobState is what the answers to all polls have.
type jobState struct {
	ID     string     `json:"id"`
	Status string     `json:"status"`
	Usage  *wireUsage `json:"usage"`
	// Error is the job's if there is a Status, and else that of the poll.
	Error *wireError `json:"error"`
}

var jobStatuses = map[string]model.JobStatus{
	"pending": model.JobPending, "validating": model.JobPending,
	"in_progress": model.JobRunning, "finalizing": model.JobRunning, "cancelling": model.JobRunning,
	"completed": model.JobCompleted, "failed": model.JobFailed, "cancelled": model.JobCancelled, "expired": model.JobExpired,
}

// lookAt fetches the state of a job into a T, of which state returns the common part.
func lookAt[T any](ctx context.Context, c *Client, target, id string, state func(*T) *jobState) (*T, error) {
	var found *T
	err := c.cfg.Retry.start().do(ctx, func() (final bool, _ error) {
		answer := new(T)
		r, err := c.send(ctx, http.MethodGet, target, nil, false)
		if err == nil {
			err = readAnswer(r, r, answer)
			r.close()
		}
		switch s := state(answer); {
		case err != nil:
		case s.Status == "" && s.Error != nil:
			err = s.Error.typed(http.StatusOK, nil)
		case s.ID != "" && s.ID != id:
			err = failure(model.ErrBadResponse, "the response is about the job %q", s.ID)
		case jobStatuses[s.Status] == "":
			err = failure(model.ErrBadResponse, "the job has the unknown status %q", s.Status)
		default:
			found = answer
		}
		return false, c.redact(err)
	})
	return found, err
}

// jobOf returns a job of so many calls, without its result. If it ended with no usage, it
// cost nothing only where unbilled says so.
func jobOf[Res any](c *Client, s *jobState, calls int, unbilled bool) model.Job[Res] {
	job := model.Job[Res]{Status: jobStatuses[s.Status], Usage: model.Usage{UnpricedCalls: 1}}
	if job.Status.Ended() {
		job.Usage = s.Usage.typed()
		if unbilled && job.Usage == (*wireUsage)(nil).typed() && (s.Usage == nil || s.Usage.Cost == "") {
			job.Usage = model.Usage{Cost: free}
		}
	}
	job.Usage.ModelCalls, job.Usage.UnpricedCalls = calls, calls*job.Usage.UnpricedCalls
	if s.Error != nil && job.Status.Ended() && job.Status != model.JobCompleted {
		e := s.Error.typed(http.StatusOK, nil)
		_ = c.redact(e) // in place
		job.Reason = strings.Clone(cmp.Or(e.Message, e.ProviderMessage, e.Code))
	}
	return job
}
