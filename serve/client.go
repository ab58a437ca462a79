package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/engine"
	"github.com/agentmesh/agentmesh/internal/remote"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// Permissions is what a caller may do beyond the usual. Each but Oversee holds only for the
// runs that the caller sees.
type Permissions struct {
	// Oversee shows it the runs of every subject, to follow, cancel and resume.
	Oversee bool `json:"oversee"`
	// Tenant narrows Oversee to the subjects that begin with it and a slash: "acme" to such as "acme/ann".
	Tenant string `json:"tenant,omitempty"`
	// Approve lets it decide every pause. Answer lets it answer only questions, and of those
	// none that takes yes or no, which is an approval.
	Approve bool `json:"approve"`
	Answer  bool `json:"answer"`
	// Inspect shows it the whole state after each step, the messages of each model call, system
	// prompts included, and what tools are given and return under [PipelineAs].
	Inspect bool `json:"inspect"`
	// Fork lets it start a run from a step of another with any state, and so past any check
	// that the steps before have made.
	Fork bool `json:"fork"`
}

// Client is a server as one caller may use it. An error that is the caller's to know is a [*Problem].
type Client struct {
	server   *Server
	identity harness.Identity
	may      Permissions
	hops     int // the served runs that have led to its request
}

// Client returns the client for whoever makes r, by [Config.Identify].
func (s *Server) Client(r *http.Request) (_ *Client, err error) {
	defer engine.Recover(&err)
	id, err := s.cfg.Identify(r)
	if own, ok := errors.AsType[*Problem](err); ok {
		return nil, own
	} else if err != nil {
		return nil, problem(http.StatusUnauthorized, "the request has no valid credentials")
	}
	c, err := s.ClientFor(id)
	if err == nil {
		c.hops = remote.Hops(r)
	}
	return c, err
}

// ClientFor returns the client for an identity that the host has established otherwise.
func (s *Server) ClientFor(id harness.Identity) (_ *Client, err error) {
	defer engine.Recover(&err)
	if id.Subject == "" {
		return nil, problem(http.StatusUnauthorized, "the request has no valid credentials")
	}
	c := &Client{server: s, identity: id}
	if s.cfg.Permit != nil {
		c.may = s.cfg.Permit(id)
	}
	if !strings.HasPrefix(id.Subject, c.may.prefix()) {
		return nil, fmt.Errorf("Config.Permit gives %q the tenant %q, which its subject does not begin with", id.Subject, c.may.Tenant)
	}
	return c, nil
}

// Caller is who a client acts for.
type Caller struct {
	Subject     string      `json:"subject"`
	Permissions Permissions `json:"permissions"`
	// Notice is [Config.Notice].
	Notice string `json:"notice,omitempty"`
}

// Caller returns who c acts for.
func (c *Client) Caller() Caller { return Caller{c.identity.Subject, c.may, c.server.cfg.Notice} }

// Description is what callers are told of a pipeline.
type Description struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	OutputSchema json.RawMessage `json:"output_schema"`
	Edges        []mesh.Edge     `json:"edges"`
}

// Pipelines describes what is served, in the order of [Config.Endpoints].
func (s *Server) Pipelines() (all []Description) {
	for _, e := range s.cfg.Endpoints {
		all = append(all, Description{e.pipeline.Name(), e.Description, e.InputSchema, e.OutputSchema, e.pipeline.Edges()})
	}
	return all
}

func (c *Client) sees(info *run.Info) bool {
	return c.server.endpoints[info.Pipeline] != nil && (c.may.Oversee && strings.HasPrefix(info.Subject, c.may.prefix()) || info.Subject == c.identity.Subject)
}

// prefix begins each subject that an overseer sees.
func (p Permissions) prefix() string {
	if p.Tenant == "" {
		return ""
	}
	return p.Tenant + "/"
}

// screened reports whether the caller is kept from what the tools of a pipeline are given and return.
func (c *Client) screened(pipeline string) bool {
	return c.server.endpoints[pipeline].private && !c.may.Inspect
}

// find is the one way to a run. That of another subject is as one that does not exist.
func (c *Client) find(ctx context.Context, id string) (run.Info, served, error) {
	info, err := c.server.store.Run(ctx, id)
	if errors.Is(err, run.ErrNotFound) || err == nil && !c.sees(&info) {
		return run.Info{}, nil, problem(http.StatusNotFound, "there is no run %.100q", id)
	} else if err != nil {
		return run.Info{}, nil, err
	}
	return info, c.server.endpoints[info.Pipeline].pipeline, nil
}

// findIf is find for what takes a permission.
func (c *Client) findIf(ctx context.Context, id string, permitted bool, permission string) (served, error) {
	_, p, err := c.find(ctx, id)
	if err == nil && !permitted {
		err = problem(http.StatusForbidden, "this takes the permission %q", permission)
	}
	return p, err
}
