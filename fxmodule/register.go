package fxmodule

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/internal/site"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// Tool provides tools. Each constructor returns a type of its own that is a
// [tool.Tool], usually a struct that embeds one, and perhaps an error. To
// provide a tool behind an interface, return that interface or use [ToolAs].
func Tool(constructors ...any) fx.Option {
	return register("Tool", site.OfCaller(), constructors, checkTool)
}

// ToolAs provides the tool that constructor returns as the interface I.
func ToolAs[I tool.Tool](constructor any) fx.Option {
	at := site.OfCaller()
	return fx.Options(
		needsModule("ToolAs", at),
		fx.Provide(fx.Annotate(constructor, fx.As(new(I)))),
		force(reflect.TypeFor[I](), constructor, at, checkTool),
	)
}

func checkTool(t tool.Tool, _ *run.Host) component {
	spec := t.Spec()
	return component{kind: "tool", name: spec.Name, err: spec.Validate()}
}

// Agent provides agents. Each constructor returns a type of its own that embeds
// *agent.Agent, and perhaps an error. Names that are set must be unique.
func Agent(constructors ...any) fx.Option {
	return register("Agent", site.OfCaller(), constructors, func(a embedsAgent, host *run.Host) component {
		a.Attach(host)
		return component{kind: "agent", name: a.Config().Name, agent: a}
	})
}

type embedsAgent interface {
	Config() agent.Config
	Attach(host *run.Host)
	Preflight(ctx context.Context, task agent.Task) error
}

// Node provides nodes, for [Pipeline] to inject.
func Node(constructors ...any) fx.Option {
	return register("Node", site.OfCaller(), constructors, func(any, *run.Host) component { return component{kind: "node"} })
}

// register gives fx the constructors as they are, so that its errors point at
// the user's lines, and has check see what each one builds.
func register[T any](option string, at site.Site, constructors []any, check func(T, *run.Host) component) fx.Option {
	options := []fx.Option{needsModule(option, at)}
	for _, constructor := range constructors {
		t := reflect.TypeOf(constructor)
		var fault error
		switch {
		case t == nil || t.Kind() != reflect.Func || t.NumOut() == 0:
			fault = fmt.Errorf("got %T, which is not a constructor; an annotated one goes to fx.Provide", constructor)
		case !t.Out(0).Implements(reflect.TypeFor[T]()):
			fault = fmt.Errorf("the constructor returns %v, which is no %s and does not embed one", t.Out(0), option)
		default:
			options = append(options, fx.Provide(constructor), force(t.Out(0), constructor, at, check))
			continue
		}
		options = append(options, fx.Error(fmt.Errorf("fxmodule.%s (%s): %w", option, at, fault)))
	}
	return fx.Options(options...)
}

// force makes the value of type t a component, which [Module] has fx build.
func force[T any](t reflect.Type, constructor any, at site.Site, check func(T, *run.Host) component) fx.Option {
	inspect := func(value, host reflect.Value) (c component) {
		defer func() {
			if recover() != nil {
				c.err = errors.New("the " + t.String() + " is nil, or embeds something that is")
			}
			c.site = at
		}()
		return check(value.Interface().(T), host.Interface().(*run.Host))
	}
	signature := reflect.FuncOf([]reflect.Type{t, reflect.TypeFor[*run.Host]()}, []reflect.Type{reflect.TypeFor[component]()}, false)
	built := reflect.MakeFunc(signature, func(in []reflect.Value) []reflect.Value {
		return []reflect.Value{reflect.ValueOf(inspect(in[0], in[1]))}
	})
	return fx.Provide(locate(fx.Annotate(built.Interface(), fx.ResultTags(componentGroup)), reflect.ValueOf(constructor)))
}
