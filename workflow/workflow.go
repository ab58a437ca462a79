// Package workflow makes pipelines of YAML and JSON files.
//
//	name: Review
//	agents:
//	  legal: {agentFile: agents/lawyer.yaml}
//	  style: {agent: {role: Editor}}
//	  verdict:
//	    dependsOn: [legal, style]
//	    agent: {role: Chair}
//
// [LoadFile] reads such a file against a [Host], which supplies all that is live or
// trusted: models, tools, Go code, and the ceiling on what a file may do. It reports
// every fault at once, each with its line. [Workflow.Compile] then gives an ordinary
// mesh.Pipeline over [State], whose outputs are keyed by node name.
//
// Package workflowfx registers a workflow under fx, and package folders lets a file
// name workspace roots.
package workflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/internal/strict"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/tool"
)

// Workflow is a file that has been checked and bound to its host. It is safe for
// concurrent use.
type Workflow struct {
	top    *graph
	host   Host
	tools  map[string]tool.Spec
	reader *strict.Reader
	root   *strict.Node
}

// LoadFile reads the workflow at path. Files that it names are found from its folder.
// The error for a faulty file is a [*LoadError].
func LoadFile(path string, host Host) (*Workflow, error) { return load(disk{}, path, host) }

// LoadFS is [LoadFile] within fsys, such as an embed.FS.
func LoadFS(fsys fs.FS, name string, host Host) (*Workflow, error) {
	return load(tree{fsys}, name, host)
}

// Load reads a workflow that names no other file, such as one of [Workflow.Export].
func Load(data []byte, host Host) (*Workflow, error) { return load(text(data), "workflow", host) }

func load(from source, name string, host Host) (*Workflow, error) {
	b, err := newBuilder(host)
	if err != nil {
		return nil, fmt.Errorf("workflow host: %w", err)
	}
	data, err := from.read(name)
	if err != nil {
		return nil, fmt.Errorf("workflow: %w", err)
	}
	w := &Workflow{host: host, tools: b.used, reader: b.Reader, root: b.Parse(name, data)}
	if w.root != nil {
		spec := b.Decode[workflowSpec](w.root)
		if spec != nil && newResolver(b.Reader, from, name, host.CheckFile).workflow(spec) {
			if !b.Has(&spec.Name) {
				spec.Name = strings.TrimSuffix(filepath.Base(name), filepath.Ext(name))
				w.root = w.root.With("name", strict.Text(spec.Name)) // for the export, which has no file name
			}
			w.top = b.topGraph(spec)
		}
	}
	if faults, more := b.Faults(); len(faults) > 0 {
		return nil, newLoadError(faults, more)
	}
	return w, nil
}

// Name returns the name that the file states, or else the file's own without its extension.
func (w *Workflow) Name() string { return w.top.spec.Name }

// Description returns the description that the file states, if it does.
func (w *Workflow) Description() string { return w.top.spec.Description }

// InputSchema returns the JSON Schema that the file states for its input, or nil if that is text.
func (w *Workflow) InputSchema() json.RawMessage { return slices.Clone(w.top.spec.InputSchema) }

// Nodes returns the names of the nodes that can have an output, in the file's order.
func (w *Workflow) Nodes() []string { return names(w.top.regular()) }

// Final returns those of [Workflow.Nodes] that no other depends on.
func (w *Workflow) Final() []string { return names(w.top.final()) }

// Tools returns the tools that the workflow uses, by name.
func (w *Workflow) Tools() []tool.Spec {
	return slices.SortedFunc(maps.Values(w.tools), func(a, b tool.Spec) int { return strings.Compare(a.Name, b.Name) })
}

// Values returns the outputs of a state as JSON: a string for text, and the value
// itself for a structured output or a map.
func (w *Workflow) Values(s State) map[string]json.RawMessage { return values(w.top.regular(), s) }

// Compile returns the workflow as a pipeline under its name. The options come after
// those of the file and the host.
func (w *Workflow) Compile(options ...mesh.Option) (*mesh.Pipeline[State], error) {
	g := mesh.NewGraph[State]()
	w.Declare(g)
	return g.Compile(w.Name(), options...)
}

// Declare puts the workflow on an empty graph, for code that compiles it itself.
func (w *Workflow) Declare(g *mesh.Graph[State]) {
	if g.Configure(mesh.WithContext(w.host.bind)); w.host.Store != nil {
		g.Configure(mesh.WithStore(w.host.Store))
	}
	w.top.declare(g)
}

// Export returns the workflow as one YAML file, with all that it names written into
// it and its workspace paths absolute. [Load] makes the same workflow of that.
func (w *Workflow) Export() ([]byte, error) { return w.reader.Dump(w.root) }

// Schema returns the JSON Schema of workflow files, for editors. That of agent files
// is its "#/$defs/agent".
func Schema() []byte { return strict.Schema[workflowSpec]("agentmesh workflow") }

// Fault is one thing that is wrong with a file.
type Fault struct {
	File string
	// Line counts from 1. It is 0 for a fault of the whole file.
	Line int
	Err  error
}

// String returns "file:line: what is wrong".
func (f Fault) String() string {
	if f.Line == 0 {
		return fmt.Sprintf("%s: %v", f.File, f.Err)
	}
	return fmt.Sprintf("%s:%d: %v", f.File, f.Line, f.Err)
}

// LoadError is all that is wrong with a workflow and the files that it names.
type LoadError struct {
	// Faults are in order of file and line. There are at most 100, and More says
	// that the search ended there.
	Faults []Fault
	More   bool
}

func newLoadError(faults []strict.Fault, more bool) *LoadError {
	e := &LoadError{More: more}
	for _, f := range faults {
		e.Faults = append(e.Faults, Fault{f.File, f.Line, f.Err})
	}
	return e
}

// Error lists the faults, one to a line.
func (e *LoadError) Error() string {
	var lines []string
	for _, f := range e.Faults {
		lines = append(lines, f.String())
	}
	if e.More {
		lines = append(lines, "and perhaps more")
	}
	return cmp.Or(strings.Join(lines, "\n"), "no faults")
}

// Unwrap returns the error of each fault.
func (e *LoadError) Unwrap() (errs []error) {
	for _, f := range e.Faults {
		errs = append(errs, f.Err)
	}
	return errs
}
