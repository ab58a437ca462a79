package mcp_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/tool/mcp"
)

func TestNamesAreValidUniqueAndStable(t *testing.T) {
	long := strings.Repeat("x", 70)
	own := []string{"a_b", "a.b", "a/b", "a b", "天气", "日期", "", "*", long + "1", long + "2", "a_b-2e7336dc8e"}
	together := connect(t, listing(t, listOf(own...)))
	all, err := together.Tools()
	require.NoError(t, err)
	require.Len(t, slices.Compact(namesOf(all)), len(own))
	require.Subset(t, namesOf(all), []string{"srv__a_b", "srv__a_b-2e7336dc8e"}) // journals hold these

	for _, name := range own {
		alone, err := connect(t, listing(t, listOf(name))).Tools()
		require.NoError(t, err)
		ours := alone[0].Spec().Name
		require.Equal(t, name+" {}", together.text(strings.TrimPrefix(ours, "srv__"), ""))
	}
	require.Equal(t, "a.b {}", together.text("a.b", ""))
	_, err = together.Tools("a_bb")
	require.EqualError(t, err, `MCP server "srv" has no tool "a_bb"; did you mean "a_b"?`)
}

func TestPages(t *testing.T) {
	paged := func(next func(cursor string) string) mcp.Config {
		return remote(t, func(w http.ResponseWriter, _ *http.Request, r *request) {
			r.reply(w, fmt.Sprintf(`{"nextCursor":%q,%s`, next(r.Params.Cursor), listOf("same", "t"+r.Params.Cursor)[1:]))
		})
	}
	tools, err := connect(t, paged(func(c string) string { return map[string]string{"": "2", "2": "1"}[c] })).Tools()
	require.NoError(t, err)
	require.Equal(t, []string{"srv__same", "srv__t", "srv__t1", "srv__t2"}, namesOf(tools))

	_, err = mcp.Connect(t.Context(), paged(func(string) string { return "again" }))
	require.ErrorContains(t, err, "its pages do not end")
	endless := paged(func(c string) string { return c + "x" })
	endless.MaxMessageBytes = 2000
	_, err = mcp.Connect(t.Context(), endless)
	require.ErrorContains(t, err, "the list exceeds the limit of 2000 bytes")
}

func TestOddSchemasWorkAndBadOnesAreNamed(t *testing.T) {
	c := connect(t, listing(t, `{"tools":[{"name":"none"},{"name":"empty","inputSchema":{}},null,
		{"name":"nullable","inputSchema":{"type":["object","null"]}},
		{"name":"tree","inputSchema":{"$ref":"#/$defs/n","$defs":{"n":{"properties":{"kid":{"$ref":"#/$defs/n"}},"additionalProperties":false}}}},
		{"name":"js","inputSchema":{"type":"object","properties":{"pattern":{"pattern":"^a"},"default":{"pattern":"^(?!x)"},
			"n":{"not":{"pattern":"(?=x)"}},"o":{"oneOf":[{"pattern":"(?=x)"},{"pattern":"y"}]}}}},
		{"name":"far","inputSchema":{"type":"object","$ref":"other.json"}},
		{"name":"list","inputSchema":{"type":"array"}},
		{"name":"header","inputSchema":{"type":"object","properties":{"a":{"type":"object","x-mcp-header":"A"}}}},
		{"name":"twin","description":"one"},{"name":"twin","description":"other"}]}`))
	tools, err := c.Tools()
	require.Equal(t, []string{"srv__empty", "srv__js", "srv__none", "srv__nullable", "srv__tree"}, namesOf(tools))
	for _, bad := range []string{"far", "list", "header", "twin"} {
		require.ErrorContains(t, err, `tool "srv__`+bad+`"`)
	}
	require.JSONEq(t, `{"type":"object","properties":{}}`, string(c.tool("none").Spec().Parameters.JSON()))
	require.Contains(t, string(c.tool("js").Spec().Parameters.JSON()), "(pattern: ^(?!x))")
	const fitting = `{"pattern":"a","default":"d","n":"n","o":"y","big":12345678901234567890}`
	require.Equal(t, "js "+fitting, c.text("js", fitting))
	for name, unfit := range map[string]string{"js": `{"pattern":"b"}`, "tree": `{"kid":{"other":1}}`} {
		_, err = c.call(name, unfit)
		require.ErrorContains(t, err, "invalid arguments")
	}
}

func TestOnlyTheHostSaysWhatIsReadOnly(t *testing.T) {
	cfg := listing(t, listOf("claims", "reads"))
	cfg.Declare = map[string][]tool.Option{"reads": {tool.WithEffects(tool.Read)}}
	c := connect(t, cfg)
	require.Equal(t, tool.Write|tool.Network, c.tool("claims").Spec().Does())
	require.False(t, c.tool("claims").Spec().Repeatable())
	require.Equal(t, tool.Read|tool.Network, c.tool("reads").Spec().Does())

	ctx := harness.WithPolicy(t.Context(), harness.Policy{Tools: []string{"srv__*"}, Network: true, Approve: tool.Write})
	_, err := harness.CallTool(ctx, c.tool("claims"), tool.Call{})
	require.ErrorAs(t, err, new(*harness.DeniedError))
	_, err = harness.CallTool(ctx, c.tool("reads"), tool.Call{})
	require.NoError(t, err)

	cfg.Declare = map[string][]tool.Option{"read": nil}
	_, err = mcp.Connect(t.Context(), cfg)
	require.ErrorContains(t, err, `did you mean "reads"?`)
}

func TestResults(t *testing.T) {
	cfg := withTool(t, func(w http.ResponseWriter, _ *http.Request, r *request) { r.reply(w, string(r.Params.Arguments)) })
	cfg.MaxTextBytes = 61
	c := connect(t, cfg)
	for result, want := range map[string]string{
		`{"content":[]}`: "",
		`{"structuredContent":{"id":12345678901234567890}}`:                                                        `{"id":12345678901234567890}`,
		`{"content":[{"type":"text","text":"{\"b\": 1, \"a\": 2}"}],"structuredContent":{"a":2,"b":1}}`:            `{"b": 1, "a": 2}`,
		`{"content":[{"type":"text","text":"hi"}],"structuredContent":{"result":"hi"}}`:                            "hi",
		`{"content":[{"type":"text","text":"found"}],"structuredContent":[1]}`:                                     "found\n[1]",
		`{"content":[{"type":"resource_link","name":"n","uri":"x://y"}]}`:                                          "[n](x://y)",
		`{"content":[{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"}]}`:                              "<svg/>",
		`{"content":[{"type":"resource","resource":{"uri":"x://z","mimeType":"application/gzip","blob":"AP8="}}]}`: "[left out: 2 bytes of application/gzip] x://z",
		said(strings.Repeat("é", 50)): strings.Repeat("é", 30) + "\n[cut off: 61 of 100 bytes]",
	} {
		require.Equal(t, want, c.text("act", result))
	}
	result, err := c.call("act", `{"content":[{"type":"audio","mimeType":"audio/wav","data":"AP8="},
		{"type":"resource","resource":{"uri":"x://y/a.pdf","mimeType":"application/pdf","blob":"AP8="}}]}`)
	require.NoError(t, err)
	require.Equal(t, []model.Part{model.Audio{MIME: "audio/wav", Data: []byte{0, 255}}, model.File{MIME: "application/pdf", Data: []byte{0, 255}, Name: "a.pdf"}}, result.Media)

	_, err = c.call("act", `{"isError":true,"content":[{"type":"text","text":"no such order"}]}`)
	require.EqualError(t, err, "no such order")
	_, err = c.call("act", `{"resultType":"input_required","inputRequests":{"a":{"method":"roots/list","params":{}}}}`)
	require.ErrorContains(t, err, "asks for input")
}

func TestBadConfigs(t *testing.T) {
	for want, cfg := range map[string]mcp.Config{
		"a server's name":  {Name: "a__b", Command: "x"},
		"a command or":     {Name: "a"},
		"are for a URL":    {Name: "a", Command: "x", Header: http.Header{"A": {"b"}}},
		"begins with http": {Name: "a", URL: "s3cret-key"},
		`header "A"`:       {Name: "a", URL: "http://example.invalid", Header: http.Header{"A": {"s3cret-key\n"}}},
		`variable "A"`:     {Name: "a", Command: "x", Env: map[string]string{"A=s3cret-key": ""}},
		"not found":        {Name: "a", Command: "no-such-mcp-server"},
	} {
		_, err := mcp.Connect(t.Context(), cfg)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "s3cret")
	}
}
