// Package workflowfx registers workflow files as named pipelines under fxmodule.
//
//	workflowfx.File("review", "workflows/review.yaml")
//
// provides a *mesh.Pipeline[workflow.State] under the tag name:"review". If the
// application provides a workflow.Host, files are loaded against that. Its Chat and
// its Store default to the application's.
package workflowfx

import (
	"io/fs"

	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/workflow"
)

// File registers the workflow at path as the pipeline name, whatever name the file
// states. Its faults come from fx.New.
func File(name, path string, options ...mesh.Option) fx.Option {
	return pipeline(name, func(host workflow.Host) (*workflow.Workflow, error) { return workflow.LoadFile(path, host) }, options)
}

// FS is [File] within fsys, such as an embed.FS.
func FS(name string, fsys fs.FS, path string, options ...mesh.Option) fx.Option {
	return pipeline(name, func(host workflow.Host) (*workflow.Workflow, error) { return workflow.LoadFS(fsys, path, host) }, options)
}

type params struct {
	fx.In
	Host workflow.Host `optional:"true"`
	Chat model.Chat    `optional:"true"`
}

func pipeline(name string, load func(workflow.Host) (*workflow.Workflow, error), options []mesh.Option) fx.Option {
	return fxmodule.Pipeline[workflow.State](name, func(g *mesh.Graph[workflow.State], p params) error {
		if p.Host.Chat == nil {
			p.Host.Chat = p.Chat
		}
		w, err := load(p.Host)
		if err == nil {
			w.Declare(g)
		}
		return err
	}, options...)
}
