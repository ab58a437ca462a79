package fxmodule

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/internal/site"
	"github.com/agentmesh/agentmesh/mesh"
)

// Pipeline provides a *mesh.Pipeline[S] under the tag name:"<name>".
//
// declare is a function whose first parameter is a *mesh.Graph[S], on which it
// declares the nodes and edges. Every further parameter is injected, and it may
// return an error. The graph is compiled by fx.New.
//
// If the application provides a run.Store, the pipeline is durable, unless it has the
// option mesh.WithStore(nil).
func Pipeline[S any](name string, declare any, options ...mesh.Option) fx.Option {
	at := site.OfCaller()
	fn := reflect.ValueOf(declare)
	injected, err := injectedTypes[S](fn)
	if name == "" {
		err = errors.New("a pipeline needs a name")
	}
	if err != nil {
		return fx.Error(fmt.Errorf("fxmodule.Pipeline %q (%s): %w", name, at, err))
	}

	compile := func(env environment, args []reflect.Value) (*mesh.Pipeline[S], error) {
		g := mesh.NewGraph[S]()
		g.Configure(mesh.WithStore(env.store), mesh.WithCluster(env.cluster))
		if out := fn.Call(append([]reflect.Value{reflect.ValueOf(g)}, args...)); len(out) > 0 && !out[0].IsNil() {
			return nil, fmt.Errorf("pipeline %q (%s): %w", name, at, out[0].Interface().(error))
		}
		g.Configure(options...)
		return g.Compile(name, mesh.WithHost(env.host))
	}
	signature := reflect.FuncOf(
		append([]reflect.Type{reflect.TypeFor[environment]()}, injected...),
		[]reflect.Type{reflect.TypeFor[*mesh.Pipeline[S]](), reflect.TypeFor[error]()}, false)
	constructor := reflect.MakeFunc(signature, func(in []reflect.Value) []reflect.Value {
		p, err := compile(in[0].Interface().(environment), in[1:])
		return []reflect.Value{reflect.ValueOf(p), reflect.ValueOf(&err).Elem()}
	})

	tag := fmt.Sprintf("name:%q", name)
	built := func(p *mesh.Pipeline[S]) component {
		return component{kind: "pipeline", name: name, site: at, pipeline: p}
	}
	return fx.Options(needsModule("Pipeline", at), fx.Provide(
		locate(fx.Annotate(constructor.Interface(), fx.ResultTags(tag)), fn),
		fx.Annotate(built, fx.ParamTags(tag), fx.ResultTags(componentGroup)),
	))
}

// injectedTypes checks the signature of a function that declares a graph, and
// returns its parameters after the graph.
func injectedTypes[S any](fn reflect.Value) ([]reflect.Type, error) {
	graph := reflect.TypeFor[*mesh.Graph[S]]()
	if fn.Kind() != reflect.Func || fn.IsNil() || fn.Type().NumIn() == 0 || fn.Type().In(0) != graph || fn.Type().IsVariadic() {
		return nil, fmt.Errorf("it takes a function whose first parameter is a %v, and which is not variadic", graph)
	}
	if t := fn.Type(); t.NumOut() > 1 || t.NumOut() == 1 && t.Out(0) != reflect.TypeFor[error]() {
		return nil, errors.New("its function may return nothing but an error")
	}
	return slices.Collect(fn.Type().Ins())[1:], nil
}

// locate makes fx's errors about an annotated constructor point at the user's
// function fn, and not into package reflect. fx has a field for this and no
// option; were the field to go, only the location would be lost.
func locate(annotated any, fn reflect.Value) any {
	copied := reflect.New(reflect.TypeOf(annotated)).Elem()
	copied.Set(reflect.ValueOf(annotated))
	if field := copied.FieldByName("FuncPtr"); field.CanSet() && field.CanUint() && fn.Kind() == reflect.Func {
		field.SetUint(uint64(fn.Pointer()))
	}
	return copied.Interface()
}
