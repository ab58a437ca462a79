package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
	"github.com/agentmesh/agentmesh/workflow"
)

// binding is the MCP servers of a run, as they are stored. Their file may hold secrets, so only
// its path is, and a resume reads it again.
type binding struct {
	File string `json:"file"`
	// Dir is the working folder in which the run began.
	Dir string `json:"dir"`
	// Tools are what each name or pattern in the workflow stood for. A model call whose tools have
	// changed would not be found in the journal, and would be paid for again.
	Tools map[string][]pinned `json:"tools,omitempty"`

	entries map[string]json.RawMessage // nil until File has been read
}

// read reads the file once, so that the servers which start are those that were checked.
func (b *binding) read() (err error) {
	if b.entries == nil {
		b.entries, err = readMCPFile(b.File)
	}
	return err
}

type pinned struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Parameters is a string, since encoding would change the bytes of JSON.
	Parameters string `json:"parameters"`
}

func (b *binding) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&b.File, "mcp-config", "", "lend the file the MCP servers of this JSON `FILE`; only those that it uses are started")
	_ = cmd.MarkFlagFilename("mcp-config", "json")
}

// complete refuses a workflow that could write commands for a resume to run.
func (b *binding) complete(file *inspection) error {
	if b.File == "" {
		return nil
	}
	if err := b.read(); err != nil {
		return failf(exitUsage, "--mcp-config: %w", err)
	}
	writable := file.writable()
	if b.File, b.Dir = realPath(b.File), realPath("."); within(writable, b.File) {
		return failf(exitNotGranted, "the workflow could write to %s, which says what commands are run; keep that in another folder", b.File)
	}
	for _, name := range file.servers {
		_, cfg, _ := readEntry(b.entries[name], name, b.Dir) // a fault is told as the server is opened
		for _, path := range programOf(&cfg) {
			// A link can be replaced as well as what it leads to.
			if within(writable, realPath(path)) || within(writable, realPath(filepath.Dir(path))) {
				return failf(exitNotGranted, "the workflow could write to %s, which the server %q runs outside any sandbox; keep that in another folder", path, name)
			}
		}
	}
	return nil
}

// servers starts those of a binding as a workflow asks for them.
type servers struct {
	*binding
	opened map[string]func() (workflow.Server, error)
	// clients are all that have been started.
	clients []*mcp.Client
}

// opener returns a workflow.Host's OpenServer.
func (s *servers) opener(ctx context.Context) func(string) (workflow.Server, error) {
	s.opened = map[string]func() (workflow.Server, error){}
	return func(name string) (workflow.Server, error) {
		if s.opened[name] == nil {
			s.opened[name] = sync.OnceValues(func() (workflow.Server, error) { return s.open(ctx, name) })
		}
		return s.opened[name]()
	}
}

func (s *servers) open(ctx context.Context, name string) (workflow.Server, error) {
	if s.File == "" {
		return nil, fmt.Errorf("the MCP server %q is %w", name, workflow.ErrNotGranted)
	}
	err := s.read()
	if err != nil {
		return nil, failf(exitSetup, "the MCP server %q: %w", name, err)
	} else if s.entries[name] == nil {
		names := slices.Sorted(maps.Keys(s.entries))
		return nil, fmt.Errorf("%s has no server %q%s", s.File, name, cmp.Or(suggest.Hint(name, slices.Values(names)), fmt.Sprintf("; it has %q", names)))
	}
	bound := boundServer{binding: s.binding}
	var cfg mcp.Config
	if bound.entry, cfg, err = readEntry(s.entries[name], name, s.Dir); err != nil {
		return nil, failf(exitSetup, "the server %q of %s: %w", name, s.File, err)
	}
	if bound.Client, err = mcp.Connect(ctx, cfg); err != nil {
		return nil, &exitError{exitSetup, err}
	}
	s.clients = append(s.clients, bound.Client)
	return bound, nil
}

func (s *servers) close() {
	var closing sync.WaitGroup
	for _, client := range s.clients {
		closing.Go(func() { _ = client.Close() })
	}
	closing.Wait()
}

// boundServer gives the tools that its entry allows, as they were when the run began.
type boundServer struct {
	*mcp.Client
	binding *binding
	entry   mcpEntry
}

func (s boundServer) Tools(patterns ...string) (tools []tool.Tool, err error) {
	key := s.Name() + "__" + strings.Join(patterns, ",")
	if earlier, known := s.binding.Tools[key]; known {
		for _, p := range earlier {
			tools = append(tools, s.asBefore(p))
		}
		return tools, nil
	}
	if tools, err = s.allowed(patterns...); err != nil {
		return nil, err
	}
	if s.binding.Tools == nil {
		s.binding.Tools = map[string][]pinned{}
	}
	for _, t := range tools {
		spec := t.Spec()
		s.binding.Tools[key] = append(s.binding.Tools[key], pinned{spec.Name, spec.Description, string(spec.Parameters.JSON())})
	}
	return tools, nil
}

func (s boundServer) allowed(patterns ...string) ([]tool.Tool, error) {
	among := func(t tool.Tool, names []string) bool {
		named, _ := s.Client.Tools(names...) // the file may name one that has gone
		return len(names) > 0 && slices.Contains(named, t)
	}
	tools, err := s.Client.Tools(patterns...)
	tools = slices.DeleteFunc(tools, func(t tool.Tool) bool {
		return s.entry.IncludeTools != nil && !among(t, s.entry.IncludeTools) || among(t, slices.Concat(s.entry.ExcludeTools, s.entry.DisabledTools))
	})
	if err == nil && len(tools) == 0 {
		err = fmt.Errorf("%s turns off %q of the server %q", s.binding.File, strings.Join(patterns, ", "), s.Name())
	}
	return tools, err
}

// asBefore returns a tool that looks as it did, though the server may have changed or dropped it.
func (s boundServer) asBefore(p pinned) tool.Tool {
	now, gone := s.allowed(strings.TrimPrefix(p.Name, s.Name()+"__"))
	effects := tool.Write
	if gone == nil {
		effects = now[0].Spec().Does()
	}
	return tool.Raw(p.Name, p.Description, []byte(p.Parameters), func(ctx context.Context, arguments json.RawMessage) (tool.Result, error) {
		if gone != nil {
			return tool.Result{}, gone
		}
		return now[0].Call(ctx, tool.Call{Arguments: string(arguments)})
	}, tool.WithEffects(effects))
}

// unseenServer stands for one that has not been started, and has any tool that is named.
type unseenServer string

func (s unseenServer) Name() string { return string(s) }

func (s unseenServer) Tools(patterns ...string) (tools []tool.Tool, _ error) {
	for _, name := range patterns {
		t := tool.Raw(string(s)+"__"+name, "", []byte(`{"type":"object"}`), func(context.Context, json.RawMessage) (string, error) {
			return "", workflow.ErrNotGranted
		})
		if t.Spec().Validate() == nil { // else it is a pattern
			tools = append(tools, t)
		}
	}
	return tools, nil
}

// server is the OpenServer of an inspection, which starts none by itself.
func (file *inspection) server(name string) (workflow.Server, error) {
	if !slices.Contains(file.servers, name) {
		file.servers = append(file.servers, name)
	}
	if file.started != nil {
		if s, err := file.started(name); err == nil {
			return s, nil
		}
	}
	return unseenServer(name), nil
}

// checkServers holds the file to the real servers, if there are any.
func (file *inspection) checkServers(ctx context.Context, s *servers) error {
	if err := s.complete(file); err != nil || s.File == "" {
		return err
	}
	host := file.host
	host.OpenServer = s.opener(ctx)
	export, err := file.Export()
	if err != nil {
		return err
	}
	w, err := workflow.Load(export, host)
	if err != nil {
		return file.explain(err, host)
	}
	file.Workflow, file.started = w, host.OpenServer
	return nil
}
