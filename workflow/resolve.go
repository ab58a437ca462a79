package workflow

import (
	"path/filepath"
	"slices"

	"github.com/agentmesh/agentmesh/internal/strict"
)

// maxNesting is how deeply workflows and delegates may lie within one another. At
// that depth an export is still within the limit of a single file.
const maxNesting = 10

// resolver puts into a workflow what the files that it names hold.
type resolver struct {
	*strict.Reader
	source source
	check  func(path string) error // may be nil
	roots  map[string]*strict.Node // of each file that has been read
	// within are the files on the way here, and depth the workflows and agents.
	within []string
	depth  int
	// reached is the greatest depth at which each workflow and agent has been resolved.
	reached map[any]int
}

func newResolver(r *strict.Reader, from source, name string, check func(string) error) *resolver {
	return &resolver{Reader: r, source: from, check: check, roots: map[string]*strict.Node{}, within: []string{filepath.Clean(name)}, reached: map[any]int{}}
}

// workflow reports whether there is any use in going on to build spec.
func (r *resolver) workflow(spec *workflowSpec) bool {
	r.include(&spec.WorkspaceFile, "workspace", &spec.Workspace, r.workspace)
	for i := range spec.Agents {
		n := &spec.Agents[i].Value
		if r.work(&n.workSpec); n.Undo != nil {
			r.work(n.Undo)
		}
	}
	return !r.Refused()
}

func (r *resolver) work(w *workSpec) {
	r.agent(&w.agentSource)
	r.include(&w.WorkflowFile, "workflow", &w.Workflow, func(inner *workflowSpec) { r.workflow(inner) })
}

func (r *resolver) agent(a *agentSource) {
	r.include(&a.AgentFile, "agent", &a.Agent, func(spec *agentSpec) {
		for i := range spec.Delegates {
			r.agent(&spec.Delegates[i])
		}
	})
}

func (r *resolver) workspace(ws *Workspace) {
	for i := range ws.Roots {
		path := &ws.Roots[i].Path
		if *path == "" || filepath.IsAbs(*path) {
			continue
		}
		if _, onDisk := r.source.(disk); !onDisk {
			r.Failf(r.Where(path), "the path %q must be absolute, since the workflow is not loaded from a folder", *path)
			continue
		}
		found, _ := r.source.find(r.Where(path).File, *path)
		var err error
		if *path, err = filepath.Abs(found); err != nil {
			r.Failf(r.Where(path), "%w", err)
		}
		r.Replace(path, "path", strict.Text(*path))
	}
}

// include makes *inline what *file holds, if that is stated, and then resolves it.
func (r *resolver) include[T any](file *string, key string, inline **T, resolve func(*T)) {
	at := r.Where(inline)
	switch {
	case r.Has(file) && r.Has(inline):
		r.Failf(r.Where(file), "there is both %s and %sFile; keep one", key, key)
	case r.Has(file) && *file == "": // reported already
	case r.Has(file):
		at = r.Where(file)
		name, root := r.read(file, key)
		if *inline = nil; root == nil {
			return
		}
		*inline = r.Decode[T](root)
		r.Replace(file, key, root)
		r.within = append(r.within, name)
		defer func() { r.within = r.within[:len(r.within)-1] }()
	}
	r.depth++
	defer func() { r.depth-- }()
	switch {
	case *inline == nil || r.reached[*inline] >= r.depth:
	case r.depth > maxNesting:
		r.Failf(at, "workflows and delegates nest more than %d deep", maxNesting)
		*inline = nil
	default:
		r.reached[*inline] = r.depth
		resolve(*inline)
	}
}

// read returns nil for a file that cannot be used, and says why.
func (r *resolver) read(ref *string, key string) (name string, root *strict.Node) {
	at := r.Where(ref)
	name, err := r.source.find(at.File, *ref)
	if slices.Contains(r.within, name) {
		r.Failf(at, "%sFile: %q leads back to itself", key, *ref)
		return name, nil
	}
	root, known := r.roots[name]
	if err == nil && !known && r.check != nil {
		err = r.check(name)
	}
	if err == nil && !known {
		var data []byte
		if data, err = readNamed(r.source, name); err == nil {
			root = r.Parse(name, data)
			r.roots[name] = root
		}
	}
	if err != nil {
		r.Failf(at, "%sFile: %w", key, err)
	}
	return name, root
}
