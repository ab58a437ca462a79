package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/storable"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// ErrNotGranted is matched by the fault of a file that asks for more than its host
// gives: a tool, a server, a folder, or the network.
var ErrNotGranted = errors.New("not granted by the host")

// ErrNoType is matched by the fault of a structuredOutputType that is not in [Host.Types].
var ErrNoType = errors.New("there is no type")

// Host is what a program lends to its files, which can use nothing else. Only Chat
// is needed, and that only by files with agents.
type Host struct {
	// Chat serves every agent whose model is an id such as "openai/gpt-5-mini", or
	// is not stated. Models are names that a file can give in the place of an id.
	Chat   model.Chat
	Models map[string]Model
	// Prompts replaces texts of agent.DefaultPrompts for every agent.
	Prompts agent.Prompts

	// A file refers to these by their names.
	Tools      []tool.Tool
	Guardrails []guardrail.Guardrail
	Verifiers  []harness.Verifier
	Nodes      map[string]Node
	// Types are for structuredOutputType; see agent.SchemaOf.
	Types map[string]*agent.Schema
	// Errors are for the filter of a retry, and match by errors.Is.
	Errors map[string]error

	// OpenWorkspace returns the tools for the folders that a file names, or refuses
	// them. Package folders has one. Without it a file can have no workspace.
	OpenWorkspace func(Workspace) ([]tool.Tool, error)
	// OpenServer returns the server of a name, for a file that has a tool such as
	// "github__get_issue", or refuses it. [Servers] makes one.
	OpenServer func(name string) (Server, error)
	// CheckFile, if set, can refuse a file that another names, such as an agentFile,
	// before it is opened.
	CheckFile func(path string) error
	// Ceiling is the most that a file may do; its own policies only narrow it. Nil
	// allows every tool above, on any resource, but no network.
	Ceiling *harness.Policy
	// Budget limits each run, whatever budget the file states.
	Budget harness.Budget

	// Store, if set, makes runs durable, which approvals and questions need.
	Store run.Store
	// AroundAttempt acquires and releases what one attempt of a node or an item needs.
	AroundAttempt mesh.AttemptHook
}

// Model is what a name of [Host.Models] stands for.
type Model struct {
	// ID defaults to the default model of Chat, and Chat to that of the host.
	ID   string
	Chat model.Chat
}

// Workspace is the folders that a file asks for.
type Workspace struct {
	Version     int    `json:"version" required:"true" doc:"Always 1."`
	DefaultRoot string `json:"default_root_id" doc:"The root that a call means if it names none. Needed if there are several."`
	Roots       []Root `json:"roots" required:"true"`
}

// Root is one folder of a [Workspace]. By the time that a host sees it, its path is absolute.
type Root struct {
	ID     string `json:"id" required:"true" doc:"The name by which models and policies know the folder."`
	Path   string `json:"path" required:"true" doc:"Absolute, or from the folder of this file."`
	Access string `json:"access" required:"true" enum:"readOnly readWrite"`
}

var everything = []string{"**"}

// bind puts ctx under the host's ceiling and budget.
func (h *Host) bind(ctx context.Context) context.Context {
	ceiling := harness.Policy{Tools: everything, Resources: everything}
	if h.Ceiling != nil {
		ceiling = *h.Ceiling
	}
	return limit(ctx, &ceiling, h.Budget)
}

func limit(ctx context.Context, policy *harness.Policy, budget harness.Budget) context.Context {
	if policy != nil {
		ctx = harness.WithPolicy(ctx, *policy)
	}
	if budget != (harness.Budget{}) {
		ctx = harness.WithBudget(ctx, budget)
	}
	return ctx
}

// Node is Go code that a file can run as a node. [NewNode] makes one.
type Node struct {
	run    func(context.Context, Call) (string, error)
	schema *agent.Schema // nil if it gives text
}

// Call is what a [Node] is given.
type Call struct {
	// Task is the text that an agent would get in its place.
	Task string
	// State is that of the run, which the node must not change.
	State State
	// Item is the item of a map, and nil outside one.
	Item json.RawMessage
}

// NewNode returns a node that calls fn. Its output is text if Out is a string, and
// structured otherwise.
func NewNode[Out any](fn func(ctx context.Context, call Call) (Out, error)) Node {
	n := Node{run: func(ctx context.Context, call Call) (string, error) {
		out, err := fn(ctx, call)
		if text, isText := any(&out).(*string); isText || err != nil {
			return *cmp.Or(text, new(string)), err
		}
		encoded, err := storable.Marshal(&out)
		return string(encoded), err
	}}
	if reflect.TypeFor[Out]() != reflect.TypeFor[string]() {
		n.schema = agent.SchemaOf[Out]()
	}
	return n
}

type propertiesKey struct{}

// Properties returns, within a node's work, its runConfig.context.properties. They
// are for tools and Go nodes; a model sees only those that a template shows it.
func Properties(ctx context.Context) map[string]json.RawMessage {
	properties, _ := ctx.Value(propertiesKey{}).(map[string]json.RawMessage)
	return maps.Clone(properties)
}
