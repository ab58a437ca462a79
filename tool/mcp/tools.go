package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentmesh/agentmesh/internal/suggest"
	"github.com/agentmesh/agentmesh/tool"
)

// maxTools limits the tools of a server, and the pages that they come on.
const maxTools = 2000

// listed is one tool of the server.
type listed struct {
	// own is the server's name for it, and short ours, without the server's before it.
	own, short string
	// make is put off, since few of a large server's tools may be wanted.
	make func() (tool.Tool, error)
}

// Tools returns the tools that the server had at [Connect], in the order of their names. With
// patterns, as path.Match takes them, it picks by what follows "SERVER__", or by the server's own name.
//
// The error names each pattern that matches nothing, and each picked tool that cannot be used,
// such as one with a broken schema. The others are returned with it.
func (c *Client) Tools(patterns ...string) (tools []tool.Tool, _ error) {
	var faults []error
	picked := map[string]bool{}
	for _, pattern := range patterns {
		found, err := c.match(pattern)
		for _, short := range found {
			picked[short] = true
		}
		faults = append(faults, err)
	}
	for _, l := range c.tools {
		if len(patterns) > 0 && !picked[l.short] {
			continue
		}
		if t, err := l.make(); err != nil {
			faults = append(faults, c.failure(context.Background(), err))
		} else {
			tools = append(tools, t)
		}
	}
	return tools, errors.Join(faults...)
}

func (c *Client) match(pattern string) (found []string, _ error) {
	var all []string
	for _, l := range c.tools {
		if matched, _ := path.Match(pattern, l.short); matched {
			found = append(found, l.short)
		}
		all = append(all, l.short)
	}
	if i := slices.IndexFunc(c.tools, func(l listed) bool { return l.own == pattern }); found == nil && i >= 0 {
		found = []string{c.tools[i].short}
	} else if found == nil {
		hint := cmp.Or(suggest.Hint(pattern, slices.Values(all)), fmt.Sprintf("; it has: %.300s", cmp.Or(strings.Join(all, ", "), "none")))
		return nil, fmt.Errorf("MCP server %q has no tool %q%s", c.cfg.Name, pattern, hint)
	}
	return found, nil
}

type pageKey struct{}

// noteListed hands over a page as the server sent it, before the SDK drops tools from it.
func noteListed(ctx context.Context, page *sdk.ListToolsResult) {
	if sent, ok := ctx.Value(pageKey{}).(*[]*sdk.Tool); ok {
		*sent = slices.DeleteFunc(slices.Clone(page.Tools), func(t *sdk.Tool) bool { return t == nil })
	}
}

func (c *Client) list(ctx context.Context, s *session) ([]listed, error) {
	described, faults := map[string]*sdk.Tool{}, map[string]string{}
	var sent []*sdk.Tool
	ctx = context.WithValue(ctx, pageKey{}, &sent)
	size, cursors := 0, map[string]bool{}
	for cursor := ""; ; {
		page, err := s.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
		if err != nil {
			return nil, err
		}
		text, _ := json.Marshal(sent) // it has come from JSON
		if size += len(text) + len(page.NextCursor); size > c.cfg.MaxMessageBytes {
			return nil, fmt.Errorf("the list exceeds the limit of %d bytes", c.cfg.MaxMessageBytes)
		}
		for _, t := range sent {
			if earlier := described[t.Name]; earlier != nil && !reflect.DeepEqual(earlier, t) {
				faults[t.Name] = "the server lists different tools under this name"
			} else if !slices.Contains(page.Tools, t) {
				faults[t.Name] = "its schema has an invalid x-mcp-header"
			}
			if described[t.Name] = t; len(described) > maxTools {
				return nil, fmt.Errorf("there are more than %d", maxTools)
			}
		}
		if cursors[cursor], cursor = true, page.NextCursor; cursor == "" {
			return c.adopt(described, faults)
		} else if cursors[cursor] || len(cursors) >= maxTools {
			return nil, errors.New("its pages do not end")
		}
	}
}

func (c *Client) adopt(described map[string]*sdk.Tool, faults map[string]string) (all []listed, _ error) {
	names := slices.Sorted(maps.Keys(described))
	for _, own := range slices.Sorted(maps.Keys(c.cfg.Declare)) {
		if described[own] == nil {
			return nil, fmt.Errorf("Config.Declare names %q, which is not among them%s", own, suggest.Hint(own, slices.Values(names)))
		}
	}
	prefix, owners := c.cfg.Name+separator, map[string]string{}
	for _, own := range names {
		short := fit(own, maxNameBytes-len(prefix))
		if other, taken := owners[short]; taken {
			return nil, fmt.Errorf("%q and %q would have the same name", other, own)
		}
		owners[short] = own
		declared := slices.Clone(c.cfg.Declare[own])
		all = append(all, listed{own, short, sync.OnceValues(func() (tool.Tool, error) {
			if fault := faults[own]; fault != "" {
				return nil, fmt.Errorf("tool %q: %s", prefix+short, fault)
			}
			return c.newTool(prefix+short, described[own], declared)
		})})
	}
	slices.SortFunc(all, func(a, b listed) int { return cmp.Compare(a.short, b.short) })
	return all, nil
}

// newTool does not look at the tool's annotations, which are only its server's word.
func (c *Client) newTool(name string, described *sdk.Tool, declared []tool.Option) (tool.Tool, error) {
	var repeatable bool
	t := tool.Raw(name, cmp.Or(described.Description, described.Title), parameters(described.InputSchema),
		func(ctx context.Context, arguments json.RawMessage) (tool.Result, error) {
			return c.call(ctx, described.Name, arguments, repeatable)
		},
		append(declared, func(s *tool.Spec) {
			if s.Effects = s.Does(); c.cfg.URL != "" {
				s.Effects |= tool.Network
			}
			repeatable = s.Repeatable()
		})...)
	return t, t.Spec().Validate()
}
