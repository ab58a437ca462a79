package workflow

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/tool"
)

// Server is a set of tools that a host binds under a name, such as an *mcp.Client. Each is
// named SERVER__TOOL.
type Server interface {
	Name() string
	// Tools returns the tools whose TOOL matches a pattern of path.Match. It is an error if none does.
	Tools(patterns ...string) ([]tool.Tool, error)
}

// Servers returns the [Host.OpenServer] that lends files these servers, and no other.
func Servers(all ...Server) func(name string) (Server, error) {
	named, err := byName("servers", all, Server.Name)
	return func(name string) (Server, error) {
		if err != nil {
			return nil, fmt.Errorf("workflow host: %w", err)
		} else if named[name] == nil {
			return nil, fmt.Errorf("the server %q is unknown, or %w%s", name, ErrNotGranted, suggest.Hint(name, slices.Values(slices.Sorted(maps.Keys(named)))))
		}
		return named[name], nil
	}
}

// opened is what came of asking the host for a server.
type opened struct {
	Server
	err error
}

func isPattern(name string) bool { return strings.ContainsAny(name, `*?[{\`) }

func (b *builder) toolNames(g *graph) []string {
	return slices.Concat(slices.Sorted(maps.Keys(b.tools)), slices.Sorted(maps.Keys(cmp.Or(g.workspace, &toolset{}).byName)))
}

// tool returns the one tool whose name is at an address, or nil.
func (b *builder) tool(g *graph, name *string) tool.Tool {
	if isPattern(*name) {
		b.Failf(b.Where(name), "%q is a pattern; a node calls one tool", *name)
	} else if found := b.pick(g, name); len(found) > 0 {
		return found[0]
	}
	return nil
}

// pick returns the tools that the name at an address stands for. Of a pattern's, it leaves out
// those that the ceiling forbids.
func (b *builder) pick(g *graph, name *string) (granted []tool.Tool) {
	found := b.toolsNamed(g, name)
	if !b.Spend(b.Where(name), len(found)) {
		return nil
	}
	for _, t := range found {
		if spec := t.Spec(); harness.Offers(b.ceiling, spec) {
			b.used[spec.Name], granted = spec, append(granted, t)
		}
	}
	if len(found) > 0 && len(granted) == 0 {
		b.Failf(b.Where(name), "the tool %q (%v) is %w", *name, found[0].Spec().Does(), ErrNotGranted)
	}
	return granted
}

// toolsNamed takes the host's own tools first.
func (b *builder) toolsNamed(g *graph, name *string) []tool.Tool {
	ws := cmp.Or(g.workspace, &toolset{map[string]tool.Tool{}})
	switch {
	case b.tools[*name] != nil:
		return []tool.Tool{b.tools[*name]}
	case ws.byName[*name] != nil:
		return []tool.Tool{ws.byName[*name]}
	case b.onServer(*name):
		return b.serverTools(name)
	case ws.byName != nil: // else the workspace is at fault, and may have it
		b.Failf(b.Where(name), "the tool %q is unknown, or %w%s", *name, ErrNotGranted, b.choices(*name, b.toolNames(g)))
	}
	return nil
}

func (b *builder) onServer(name string) bool {
	return b.host.OpenServer != nil && strings.Contains(name, "__")
}

func (b *builder) serverTools(name *string) (tools []tool.Tool) {
	server, pattern, _ := strings.Cut(*name, "__")
	if server == "" || pattern == "" || isPattern(server) {
		b.Failf(b.Where(name), "%q must be a server's name, two underscores, and a tool's name or a pattern", *name)
		return nil
	}
	s, known := b.servers[server]
	if !known {
		s.Server, s.err = b.host.OpenServer(server)
		b.servers[server] = s
	}
	err := s.err
	if err == nil {
		tools, err = s.Tools(pattern)
	}
	if err != nil {
		b.Failf(b.Where(name), "%w", err)
		return nil
	}
	return tools
}
