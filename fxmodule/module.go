// Package fxmodule wires tools, agents, nodes and pipelines into an fx
// application. It holds no logic of its own: everything works without fx too.
//
// Add [Module] and [OpenRouter], then register constructors with [Tool],
// [Agent] and [Node], and graphs with [Pipeline]. All of them are built and
// checked by fx.New, whether or not anything injects them, so a missing key, a
// missing dependency, a duplicate name or a faulty graph stops the program
// before it serves anything.
//
// A test adds [ReplaceModel].
package fxmodule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/internal/site"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/run"
)

// Module checks everything that is registered, logs runs to the application's
// *zap.Logger if it has one, and drains them when the application stops. It
// resumes the stored runs that nobody is working on, and on a stop hands over those
// that do not finish in time. If the application provides a mesh.Cluster, it is a worker of that.
//
// If the application provides a harness.PolicyProvider or a harness.Approver,
// they govern every run of a registered pipeline or agent.
//
// It also bounds every lifecycle hook of the application. One that hangs fails
// under its own name shortly before the deadline, while there is still time to
// stop whatever had started.
var Module = fx.Options(
	fx.Supply(&included{}),
	fx.Provide(newHost, newEnvironment),
	fx.Decorate(boundHooks),
	fx.Invoke(start),
)

// included says that the application has [Module].
type included struct{}

type includedParams struct {
	fx.In
	Included *included `optional:"true"`
}

// needsModule refuses an application without [Module], whose agents would run under none of its rules.
// An fx.Module of its own would be invoked sooner, but one for each option makes fx.New quadratic.
func needsModule(option string, at site.Site) fx.Option {
	return fx.Invoke(func(p includedParams) error {
		if p.Included == nil {
			return fmt.Errorf("fxmodule.%s (%s): add fxmodule.Module to the application", option, at)
		}
		return nil
	})
}

// Observe shows the events of every run to observer.
func Observe(observer run.Observer) fx.Option {
	return hooks("Observe", site.OfCaller(), func() run.Hooks { return run.Hooks{Observe: observer} })
}

// Hooks adds to every run the [run.Hooks] that constructor returns.
func Hooks(constructor any) fx.Option { return hooks("Hooks", site.OfCaller(), constructor) }

func hooks(option string, at site.Site, constructor any) fx.Option {
	return fx.Options(needsModule(option, at), fx.Provide(fx.Annotate(constructor, fx.ResultTags(`group:"agentmesh.hooks"`))))
}

type hostParams struct {
	fx.In
	Logging logParams
	Rules   ruleParams
	Hooks   []run.Hooks `group:"agentmesh.hooks"`
}

func newHost(p hostParams) *run.Host {
	return run.NewHost(slices.Concat(p.Rules.hooks(), p.Logging.hooks(), p.Hooks)...)
}

// environment is what every pipeline is compiled with.
type environment struct {
	host    *run.Host
	store   run.Store
	cluster mesh.Cluster
}

type environmentParams struct {
	fx.In
	Host    *run.Host
	Store   run.Store    `optional:"true"`
	Cluster mesh.Cluster `optional:"true"`
}

func newEnvironment(p environmentParams) environment { return environment{p.Host, p.Store, p.Cluster} }

const componentGroup = `group:"agentmesh.components"`

// component is something that was registered and has been built.
type component struct {
	kind     string
	name     string // empty if it has none that must be unique
	site     site.Site
	err      error
	pipeline mesh.Resumable
	agent    embedsAgent
}

type startParams struct {
	fx.In
	Lifecycle   fx.Lifecycle
	Shutdowner  fx.Shutdowner
	Environment environment
	Logging     logParams
	Components  []component `group:"agentmesh.components"`
	Check       *modelCheck `optional:"true"`
}

// start has had fx build every component. Its hook therefore comes after those
// of all that they depend on, and runs are drained before any of that stops.
func start(p startParams) error {
	if p.Check != nil { // before any run is resumed
		p.Lifecycle.Append(fx.StartHook(p.Check.of(p.Components)))
	}
	p.keepRunsGoing()

	// fx shuffles groups, and errors must not depend on that.
	slices.SortFunc(p.Components, func(a, b component) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name), cmp.Compare(a.site.String(), b.site.String()))
	})
	var faults []error
	for i, c := range p.Components {
		if c.err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", c.site, c.err))
		}
		if before := p.Components[max(i-1, 0)]; i > 0 && c.name != "" && before.kind == c.kind && before.name == c.name {
			faults = append(faults, fmt.Errorf("duplicate name: two %ss are named %q (%s and %s)", c.kind, c.name, before.site, c.site))
		}
	}
	return errors.Join(faults...)
}

// keepRunsGoing adds the hooks that take up stored runs, and let go of them on a stop.
func (p startParams) keepRunsGoing() {
	var durable []mesh.Resumable
	for _, c := range p.Components {
		if c.pipeline != nil && c.pipeline.Store() != nil {
			durable = append(durable, c.pipeline)
		}
	}
	drain := fx.StopHook(drainer{p.Environment.host}.drain)
	switch {
	case len(durable) == 0:
		p.Lifecycle.Append(drain)
	case p.Environment.cluster == nil:
		hook, _ := background(mesh.Adopter{Pipelines: durable, OnError: p.Logging.adoptionFailed}.Run)
		p.Lifecycle.Append(hook)
		p.Lifecycle.Append(drain)
	default:
		var failure error
		hook, stop := background(func(ctx context.Context) {
			if failure = (mesh.Worker{Pipelines: durable, OnError: p.Logging.adoptionFailed}).Run(ctx); failure != nil {
				_ = p.Shutdowner.Shutdown(fx.ExitCode(1))
			}
		})
		p.Lifecycle.Append(fx.StopHook(func() error { return failure }))
		p.Lifecycle.Append(hook)
		p.Lifecycle.Append(drain)
		// This comes first, since other workers are there to go on.
		p.Lifecycle.Append(fx.StopHook(func() {
			stop()
			p.Environment.host.HandOver()
		}))
	}
}
