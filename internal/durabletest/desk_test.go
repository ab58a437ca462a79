package durabletest_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// The desk is the pipeline that is killed, frozen and failed. It has a fork, a map, a
// delegate and an approval, and all that it does to the world is seen by a site.

type ticket struct {
	Kind, Verdict, Summary string
	Notes                  []string
}

var (
	settledTicket = ticket{"classify", "clerk: auditor: checked, mail, refund", "summarise", []string{"item 1", "item 2", "item 3"}}
	deskEffects   = []string{"item 1", "item 2", "item 3", "mail", "refund"}
)

// deskCalls is how many model calls a ticket takes, at a tenth of a cent each.
const deskCalls = 10

func deskReply(r openroutertest.Request) openroutertest.Reply {
	var results []string
	for _, result := range r.ToolResults() {
		results = append(results, result.Text)
	}
	reply := openroutertest.Say(r.LastUserText())
	switch clerk := r.HasTool("refund"); {
	case clerk && len(results) == 0:
		reply = openroutertest.Call("delegate_to_auditor", `{"task":"audit"}`)
	case clerk && len(results) == 1:
		reply = openroutertest.Reply{ToolCalls: []model.ToolCall{{Name: "mail", Arguments: `{"id":"mail"}`}, {Name: "refund", Arguments: `{"id":"refund"}`}}}
	case clerk:
		reply.Text = "clerk: " + strings.Join(results, ", ")
	case r.HasTool("check") && len(results) == 0:
		reply = openroutertest.Call("check", `{}`)
	case r.HasTool("check"):
		reply.Text = "auditor: " + results[0]
	}
	reply.Cost = model.MustUSD("0.001")
	return reply
}

// site is a stand-in and a bank. Each process gets its own, so that a request that
// was on its way when one died is not taken for the next one's.
type site struct {
	models *openroutertest.Server
	bank   *httptest.Server
}

func newSite(t *testing.T, effects *tally) site {
	s := site{openroutertest.Start(t), httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		effects.add(r.URL.Query().Get("id"))
	}))}
	s.models.Handle(deskReply)
	t.Cleanup(s.bank.Close)
	return s
}

func (s site) close() {
	s.models.Close()
	s.bank.Close()
}

func (s site) address() address {
	cfg := s.models.Config()
	return address{cfg.BaseURL, cfg.APIKey, cfg.DefaultModel, s.bank.URL}
}

type address struct{ Models, Key, Model, Bank string }

func (a address) pay(ctx context.Context, o order) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.Bank+"?id="+strings.ReplaceAll(o.ID, " ", "+"), nil)
	if err != nil {
		return "", err
	}
	req.Close = true
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return "", err
	}
	return o.ID, resp.Body.Close()
}

func newDesk(at address, store run.Store, lease time.Duration) (*mesh.Pipeline[ticket], error) {
	chat, err := openrouter.New(openrouter.Config{BaseURL: at.Models, APIKey: at.Key, DefaultModel: at.Model})
	if err != nil {
		return nil, err
	}
	check := tool.New("check", "", func(context.Context, struct{}) (string, error) { return "checked", nil }, tool.WithEffects(tool.Read))
	auditor, err := agent.New(chat, agent.Config{Name: "auditor", Tools: []tool.Tool{check}})
	if err != nil {
		return nil, err
	}
	// Policy wants approval for the network, which only the refund declares.
	refund := tool.New("refund", "", at.pay, tool.WithEffects(tool.Write|tool.Network), func(spec *tool.Spec) {
		spec.Key = func(ctx context.Context, _ tool.Call) (string, error) { return run.ID(ctx), nil }
	})
	clerk, err := agent.New(chat, agent.Config{Name: "clerk", Tools: []tool.Tool{tool.New("mail", "", at.pay), refund}, Delegates: []*agent.Agent{auditor}})
	if err != nil {
		return nil, err
	}
	say := func(ctx context.Context, text string) (string, error) {
		resp, err := chat.Complete(ctx, model.Request{Messages: []model.Message{model.User(text)}})
		return resp.Message.Text(), err
	}

	g := mesh.NewGraph[ticket]()
	g.AddFunc("classify", func(ctx context.Context, t ticket) (_ ticket, err error) {
		t.Kind, err = say(ctx, "classify")
		return t, err
	})
	g.AddFunc("notes", func(ctx context.Context, t ticket) (ticket, error) {
		items, err := mesh.Map(ctx, []string{"item 1", "item 2", "item 3"}, 2, func(ctx context.Context, item string) (string, error) {
			note, err := say(ctx, item)
			if err != nil {
				return "", err
			}
			return harness.Once(ctx, "file", order{note}, at.pay)
		})
		for _, item := range items {
			t.Notes = append(t.Notes, item.Value)
		}
		return t, err
	})
	g.AddFunc("clerk", func(ctx context.Context, t ticket) (ticket, error) {
		res, err := clerk.Run(ctx, agent.Task{Description: t.Kind})
		t.Verdict = res.Output
		return t, err
	})
	g.AddFunc("summarise", func(ctx context.Context, t ticket) (_ ticket, err error) {
		t.Summary, err = say(ctx, "summarise")
		return t, err
	})
	g.AddEdge(mesh.Start, "classify")
	g.AddFork("classify", "notes", "clerk")
	g.AddEdge("notes", "summarise")
	g.AddEdge("clerk", "summarise")
	g.AddEdge("summarise", mesh.End)
	return g.Compile("desk", mesh.WithStore(store), mesh.WithLease(lease))
}

// advance starts the run, or resumes it if it exists.
func advance(ctx context.Context, p *mesh.Pipeline[ticket], id string) (mesh.Result[ticket], error) {
	res, err := p.Resume(ctx, id)
	if errors.Is(err, run.ErrNotFound) {
		ctx = harness.WithPolicy(ctx, harness.Policy{Tools: []string{"*"}, Network: true, Approve: tool.Network})
		return p.Run(ctx, ticket{}, mesh.WithRunID(id))
	}
	return res, err
}

// drive takes a run to its end. It approves what it is asked to, and settles an
// unknown outcome as a person would: by looking at the bank's statement.
func drive(ctx context.Context, p *mesh.Pipeline[ticket], store run.Store, id string, effects *tally) (mesh.Result[ticket], error) {
	for {
		res, err := advance(ctx, p, id)
		if !errors.Is(err, run.ErrPaused) || errors.Is(err, errBoom) {
			return res, err
		}
		pauses, err := harness.Pauses(ctx, store, harness.PauseFilter{RunID: id})
		if err != nil || len(pauses) == 0 {
			return res, cmp.Or(err, errors.New("the run is paused, and asks nothing"))
		}
		for _, pause := range pauses {
			var o order
			if err := json.Unmarshal([]byte(pause.Arguments), &o); err != nil {
				return res, err
			}
			d := harness.Decision{By: "ops", Approved: true}
			if pause.Kind == harness.PauseUnknown && slices.Contains(effects.all(), o.ID) {
				d.Approved, d.Answer = false, json.RawMessage(strconv.Quote(o.ID))
			}
			if err := harness.Decide(ctx, store, pause.ID, d); err != nil {
				return res, err
			}
		}
	}
}

// recorded counts a run's entries of a kind whose keys begin so.
func recorded(t *testing.T, store run.Store, id, kind, prefix string) (n int) {
	entries, err := store.Entries(t.Context(), id, 0)
	if !errors.Is(err, run.ErrNotFound) {
		require.NoError(t, err)
	}
	for _, e := range entries {
		if e.Kind == kind && strings.HasPrefix(e.Key, prefix) {
			n++
		}
	}
	return n
}

// takeOver finishes the run that was begun at the site before, and holds the two to
// all that durability promises.
func takeOver(t *testing.T, store run.Store, id string, before site, effects *tally) {
	answered := recorded(t, store, id, journal.KindResult, "model@")
	require.LessOrEqual(t, len(effects.all()), recorded(t, store, id, journal.KindIntent, ""), "an effect had no intent")

	after := newSite(t, effects)
	defer after.close()
	p, err := newDesk(after.address(), store, time.Minute)
	require.NoError(t, err)
	res, err := drive(t.Context(), p, store, id, effects)
	require.NoError(t, err)

	require.Equal(t, settledTicket, res.State)
	require.ElementsMatch(t, deskEffects, effects.all())
	require.Len(t, after.models.Requests(), deskCalls-answered)
	// A call whose answer was lost is on the bill too: at its cost if that was recorded.
	priced, billed := res.Usage.ModelCalls-res.Usage.UnpricedCalls, before.models.Billed().Add(after.models.Billed()).ModelCalls
	require.Equal(t, model.MustUSD(fmt.Sprint(priced, "e-3")), res.Usage.Cost)
	require.GreaterOrEqual(t, priced, deskCalls)
	require.LessOrEqual(t, priced, billed, "a call is counted twice")
	require.LessOrEqual(t, billed, res.Usage.ModelCalls, "a billed call is not counted")
	require.LessOrEqual(t, res.Usage.ModelCalls, deskCalls+3, "only three calls are ever in flight")
	info, err := store.Run(t.Context(), id)
	require.NoError(t, err)
	require.Equal(t, run.Progress{Status: run.Completed, Usage: res.Usage}, info.Progress)
}

// tripwire calls trip at one boundary. Boundary 2n is before the nth commit that
// writes something, counting from 0, and 2n+1 is after it.
type tripwire struct {
	run.Store
	at      int
	trip    func() error
	commits atomic.Int64
}

func (w *tripwire) Commit(ctx context.Context, b run.Batch) error {
	if len(b.Entries)+len(b.Documents) == 0 {
		return w.Store.Commit(ctx, b)
	}
	before := 2 * int(w.commits.Add(1)-1)
	if w.at == before {
		if err := w.trip(); err != nil {
			return err
		}
	}
	err := w.Store.Commit(ctx, b)
	if w.at == before+1 {
		err = cmp.Or(err, w.trip())
	}
	return err
}
