package a2a

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/tool"
)

// DelegateConfig describes a remote agent. It needs Name and URL.
type DelegateConfig struct {
	// Name, of letters, digits, underscores and hyphens, makes the tool "delegate_to_<Name>".
	Name string
	// Description is all that the model is told of the agent: nothing is taken from its card. The
	// default is what agent.DefaultPrompts says of a delegate.
	Description string
	// URL is that of the agent, below which its card has the well-known path, or that of the card
	// if it ends in ".json". No request goes to any other origin.
	URL string
	// Header, such as Authorization, goes with every request. For credentials that change or are a
	// user's own, use Transport, whose requests have the values of the run's context.
	Header    http.Header
	Transport http.RoundTripper

	// ReadOnly declares that the agent changes nothing. By default a call is a write. Either way
	// it reaches the network.
	ReadOnly bool
	// Deduplicates declares that the agent starts nothing for a message id that it has seen, so that a
	// message whose fate is unknown can be sent again. The card of a [NewHandler] says so by itself.
	Deduplicates bool

	// Timeout limits a call, after which its task is cancelled. The default is 10 minutes.
	Timeout time.Duration
	// MaxResponseBytes limits the card and each answer. The default is 1 MiB.
	MaxResponseBytes int
}

// request is what a model hands over: that of a local delegate, and a way to answer a question.
type request struct {
	Task    string `json:"task" jsonschema:"minLength=1"`
	ReplyTo string `json:"reply_to,omitempty" jsonschema:"description=Only to answer an input_required: its reply_to. The task is then your answer."`
}

// NewDelegate returns a remote agent as a tool in the shape of a delegate's, for agent.Config.Tools
// or harness.CallTool. It makes no request until it is called.
//
// What the remote agent spends is in no bill and under no cap of the run.
func NewDelegate(cfg DelegateConfig) (tool.Tool, error) {
	at, err := parseURL(cfg.URL)
	switch {
	case cfg.Name == "":
		err = errors.New("it needs a Name")
	case cfg.Timeout < 0 || cfg.MaxResponseBytes < 0:
		err = errors.New("a limit is negative; leave it zero for the default")
	}
	if err != nil {
		return nil, fmt.Errorf("a2a: delegate %q: %w", cfg.Name, err)
	}
	d := &delegate{
		name: cfg.Name, url: at, deduplicates: cfg.Deduplicates, timeout: cmp.Or(cfg.Timeout, 10*time.Minute),
		fence: &remote.Fence{
			Origin: remote.OriginOf(at), Header: remote.Canonical(cfg.Header), Next: cmp.Or(cfg.Transport, http.DefaultTransport),
			MaxBytes: int64(cmp.Or(cfg.MaxResponseBytes, 1<<20)),
		},
		censor: remote.Censor(at, cfg.Header), effects: tool.Write | tool.Network,
	}
	if cfg.ReadOnly {
		d.effects = tool.Read | tool.Network
	}
	prompts := agent.DefaultPrompts()
	description := cmp.Or(cfg.Description, prompts.Delegate(cfg.Name, agent.Config{}))
	// The gate makes the call of a delegate again after a crash, since what it does is journaled within it.
	t := tool.New(prompts.DelegatePrefix+cfg.Name, description, d.call, tool.WithEffects(d.effects), func(s *tool.Spec) { s.Delegate = cfg.Name })
	if err := t.Spec().Validate(); err != nil {
		return nil, fmt.Errorf("a2a: %w", err)
	}
	return t, nil
}

type delegate struct {
	name         string
	url          *url.URL
	fence        *remote.Fence
	censor       *strings.Replacer
	effects      tool.Effects
	deduplicates bool
	timeout      time.Duration
}

func (d *delegate) call(ctx context.Context, req request) (tool.Result, error) {
	e := errand{delegate: d, request: req, deadline: time.Now().Add(d.timeout)}
	result, err := e.run(ctx)
	if err != nil {
		return result, fmt.Errorf("remote agent %q: %w", d.name, err)
	}
	return result, nil
}

// doubt marks an error after which the task may be at work or done, so that it is not handed over anew.
func (d *delegate) doubt(err error) error {
	if !d.effects.Has(tool.Write) {
		return err
	}
	return fmt.Errorf("%w: %w", tool.ErrOutcomeUnknown, err)
}

// brief hides the secrets in an error and cuts it short, since it may quote all that the agent has sent.
func (d *delegate) brief(err error) error {
	if err == nil {
		return nil
	}
	return &briefError{fmt.Sprintf("%.1000s", d.censor.Replace(err.Error())), err}
}

type briefError struct {
	text  string
	cause error
}

func (e *briefError) Error() string { return e.text }
func (e *briefError) Unwrap() error { return e.cause }
