package workflow_test

import (
	"context"
	"fmt"
	"path"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/workflow"
)

// shop is a server whose tools say their names.
type shop struct{}

func (shop) Name() string { return "shop" }

func (shop) Tools(patterns ...string) (tools []tool.Tool, _ error) {
	for _, name := range []string{"get_order", "get_photo", "refund"} {
		if matched, _ := path.Match(patterns[0], name); matched {
			tools = append(tools, tool.New("shop__"+name, "", func(context.Context, struct{}) (tool.Result, error) {
				if name == "get_photo" {
					return tool.Result{Media: []model.Part{model.Image{MIME: "image/png", Data: []byte{1}}}}, nil
				}
				return tool.Result{Text: name}, nil
			}))
		}
	}
	if tools == nil {
		return nil, fmt.Errorf("the shop has no %q", patterns[0])
	}
	return tools, nil
}

func newShopLab() *lab {
	l := newLab()
	l.OpenServer = workflow.Servers(shop{})
	return l
}

func TestAFilePicksTheToolsOfAServer(t *testing.T) {
	l := newShopLab()
	offered := func(node string) (names []string) {
		l.outputs(t, "\n  a: "+node, "go")
		for _, spec := range l.requests[len(l.requests)-1].Tools {
			names = append(names, spec.Name)
		}
		return names
	}
	require.Equal(t, []string{"note", "shop__refund", "shop__get_order", "shop__get_photo"}, offered(`{agent: {tools: [note, shop__refund, "shop__*"]}}`))
	require.Equal(t, []string{"shop__refund"}, offered(`{agent: {tools: shop__*}, policy: {tools: shop__refund}}`))
	l.Ceiling = &harness.Policy{Tools: []string{"shop__get_*"}}
	require.Equal(t, []string{"shop__get_order", "shop__get_photo"}, offered(`{agent: {tools: shop__*}, policy: {tools: "**"}}`))

	require.Equal(t, outputs{"a": "get_order"}, l.outputs(t, "\n  a: {tool: shop__get_order}", ""))
	_, err := l.run(t, "\n  a: {tool: shop__get_photo}", "")
	require.ErrorContains(t, err, "would be lost")
}

func TestFaultsOfServerTools(t *testing.T) {
	l := newShopLab()
	l.Ceiling = &harness.Policy{Tools: []string{"shop__get_*"}}
	w, err := workflow.Load([]byte(file(`
  a: {agent: {tools: shpo__*}}
  b: {tool: shop__refund}
  c: {tool: shop__get_*}
  d: {agent: {tools: "*__refund"}}
  e: {text: hi, policy: {tools: shop__get_ordr}}`)), l.Host)
	require.ErrorIs(t, err, workflow.ErrNotGranted)
	require.Equal(t, []string{
		`workflow:3: the server "shpo" is unknown, or not granted by the host; did you mean "shop"?`,
		`workflow:4: the tool "shop__refund" (write) is not granted by the host`,
		`workflow:5: "shop__get_*" is a pattern; a node calls one tool`,
		`workflow:6: "*__refund" must be a server's name, two underscores, and a tool's name or a pattern`,
		`workflow:7: the shop has no "get_ordr"`,
	}, faults(t, w, err))

	_, err = workflow.Load([]byte(file("\n  a: {agent: {tools: shop__*}}")), newLab().Host)
	require.ErrorIs(t, err, workflow.ErrNotGranted)
}
