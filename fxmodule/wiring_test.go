package fxmodule_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/fx/fxtest"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/node"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool"
)

type (
	search    struct{ tool.Tool }
	otherTool struct{ tool.Tool }
	finder    interface{ tool.Tool }
	writer    struct{ *agent.Agent }
	editor    struct{ *agent.Agent }
	missing   struct{}
)

func named(name string) tool.Tool {
	return tool.New(name, "", func(_ context.Context, q struct{ Text string }) (string, error) { return "found " + q.Text, nil })
}

func newSearch() search { return search{named("search")} }

func newWriter(chat model.Chat, s search) (writer, error) {
	a, err := agent.New(chat, agent.Config{Role: "Writer", Tools: []tool.Tool{s}})
	return writer{a}, err
}

func declare(g *mesh.Graph[node.Text], w writer) {
	g.AddNode("write", node.TextAgent(w))
	g.AddEdge(mesh.Start, "write")
	g.AddEdge("write", mesh.End)
}

// app has no key, so it starts only with its model replaced.
var app = fx.Options(
	fx.NopLogger,
	fxmodule.Module,
	fxmodule.OpenRouter(openrouter.Config{}),
	fxmodule.Tool(newSearch),
	fxmodule.Agent(newWriter),
	fxmodule.Pipeline[node.Text]("article", declare),
)

var echo = model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
	return model.Response{Message: model.Assistant(req.Messages[1].Text()), Usage: model.Usage{Cost: model.MustUSD("0.5")}}, nil
})

func populate(p **mesh.Pipeline[node.Text]) fx.Option {
	return fx.Populate(fx.Annotate(p, fx.ParamTags(`name:"article"`)))
}

func TestFromToolToPipelineOverHTTP(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Script(openroutertest.Call("search", `{"Text":"tides"}`), openroutertest.Say("The moon."))
	var p *mesh.Pipeline[node.Text]
	var models catalog.Catalog
	a := fxtest.New(t, fx.NopLogger, fxmodule.Module, fxmodule.OpenRouter(srv.Config()), fxmodule.Tool(newSearch), fxmodule.Agent(newWriter),
		fxmodule.Pipeline[node.Text]("article", declare), populate(&p), fx.Populate(&models)).RequireStart()
	defer a.RequireStop()

	res, err := p.Run(t.Context(), node.Text{Input: "tides"})
	require.NoError(t, err)
	require.Equal(t, "The moon.", res.State.Output)
	require.Equal(t, srv.Billed(), res.Usage)
	require.Equal(t, "found tides", srv.Requests()[1].Messages[3].Text())
	_, err = models.Get(t.Context(), srv.Config().DefaultModel)
	require.NoError(t, err)
}

func TestOneOptionReplacesTheModel(t *testing.T) {
	require.ErrorContains(t, fx.New(app).Err(), "OPENROUTER_API_KEY")

	var p *mesh.Pipeline[node.Text]
	var models catalog.Catalog
	require.NoError(t, fx.New(app, fxmodule.ReplaceModel(echo), populate(&p), fx.Populate(&models)).Err())
	res, err := p.Run(t.Context(), node.Text{Input: "hello"})
	require.NoError(t, err)
	require.Equal(t, "hello", res.State.Output)
	listed, err := models.List(t.Context())
	require.NoError(t, err)
	require.Empty(t, listed)

	require.NoError(t, fx.New(app, fx.Decorate(func() model.Chat { return echo })).Err(), "fx's own way works too")
}

func TestAToolBehindAnInterface(t *testing.T) {
	for _, option := range []fx.Option{fxmodule.ToolAs[finder](newSearch), fxmodule.Tool(func() finder { return newSearch() })} {
		var f finder
		require.NoError(t, fx.New(fx.NopLogger, fxmodule.Module, option, fx.Populate(&f)).Err())
		require.Equal(t, "search", f.Spec().Name)
	}
}

func agents(cfg agent.Config) fx.Option {
	type another struct{ *agent.Agent }
	a, _ := agent.New(echo, cfg)
	b, _ := agent.New(echo, cfg)
	return fxmodule.Agent(func() editor { return editor{a} }, func() another { return another{b} })
}

func TestUnnamedAgentsNeverCollide(t *testing.T) {
	require.NoError(t, fx.New(app, fxmodule.ReplaceModel(echo), agents(agent.Config{})).Err())
	require.NoError(t, fx.New(app, fxmodule.ReplaceModel(echo), agents(agent.Config{Role: "Writer"})).Err())
}

func TestFaultsStopTheStartEvenIfNothingIsInjected(t *testing.T) {
	direct := func(g *mesh.Graph[int]) { g.AddEdge(mesh.Start, mesh.End) }
	for want, option := range map[string]fx.Option{
		`pipeline "x": edge from "\(start\)" to undeclared node "a" \(wiring_test.go:\d+\)`: fxmodule.Pipeline[int]("x", func(g *mesh.Graph[int]) { g.AddEdge(mesh.Start, "a") }),
		`(?s)name="x".*wiring_test.go:\d+.*missing type: \*fxmodule_test.missing`:           fxmodule.Pipeline[int]("x", func(*mesh.Graph[int], *missing) {}),
		`pipeline "x" \(wiring_test.go:\d+\): no luck`:                                      fxmodule.Pipeline[int]("x", func(*mesh.Graph[int]) error { return errors.New("no luck") }),
		`first parameter is a \*mesh.Graph\[string\]`:                                       fxmodule.Pipeline[string]("x", direct),
		`two pipelines are named "article" \(wiring_test.go:\d+ and wiring_test.go:\d+\)`:   fxmodule.Pipeline[int]("article", direct),
		`name="article".*already provided by .*wiring_test.go`:                              fxmodule.Pipeline[node.Text]("article", declare),
		`two tools are named "search"`:                                                      fxmodule.Tool(func() otherTool { return otherTool{named("search")} }),
		`two agents are named "twin"`:                                                       agents(agent.Config{Name: "twin"}),
		`tool "no spaces": a name has`:                                                      fxmodule.Tool(func() otherTool { return otherTool{named("no spaces")} }),
		`otherTool is nil, or embeds`:                                                       fxmodule.Tool(func() otherTool { return otherTool{} }),
		`editor is nil, or embeds`:                                                          fxmodule.Agent(func() editor { return editor{} }),
		`returns int, which is no Tool`:                                                     fxmodule.Tool(func() int { return 0 }),
		`got int, which is not a constructor`:                                               fxmodule.Node(3),
		`(?s)wiring_test.go:\d+.*missing type: fxmodule_test.missing`:                       fxmodule.Node(func(missing) *int { return nil }),
	} {
		err := fx.New(app, fxmodule.ReplaceModel(echo), option).Err()
		require.Error(t, err, want)
		require.Regexp(t, want, err.Error())
	}
}

func TestNothingIsRegisteredWithoutTheModule(t *testing.T) {
	var p *mesh.Pipeline[node.Text]
	for name, option := range map[string]fx.Option{
		"Tool":     fxmodule.Tool(newSearch),
		"ToolAs":   fxmodule.ToolAs[finder](newSearch),
		"Agent":    fxmodule.Agent(newWriter),
		"Node":     fxmodule.Node(func() *int { return nil }),
		"Pipeline": fx.Options(fxmodule.Pipeline[node.Text]("article", declare), populate(&p)),
		"Observe":  fxmodule.Observe(nil),
	} {
		err := fx.New(fx.NopLogger, option).Err()
		require.Error(t, err, name)
		require.Regexp(t, `^fxmodule.`+name+` \(wiring_test.go:\d+\): add fxmodule.Module`, err.Error())
	}
}
