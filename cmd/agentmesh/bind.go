package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/workflow"
)

// register adds the flags that say what a file runs with.
func (r *recipe) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&r.Model, "model", "", "the `ID` of the model for agents that state none (default $AGENTMESH_MODEL, or "+defaultModel+")")
	flags.BoolVar(&r.Offline, "offline", false, "let a local stand-in answer: no key and no cost, and no real answers")
	r.reading.register(cmd)
	r.Grants.register(cmd)
	r.MCP.register(cmd)
}

// bind completes the recipe with the file at path, and returns the workflow with its host,
// which the caller must close. It refuses a file that lacks a grant or a key.
func (r *recipe) bind(ctx context.Context, path string, place *storeFlag, offlineDelay time.Duration) (*workflow.Workflow, *host, error) {
	opts := r.reading
	r.Types, r.Grants.Read, opts.folders = opts.types, opts.folders, slices.Concat(opts.folders, r.Grants.Write)
	file, err := opts.inspect(path)
	if err != nil {
		return nil, nil, err
	}
	if err := r.complete(file); err != nil {
		return nil, nil, err
	}
	h, err := openHost(ctx, r, r.MaxCost, offlineDelay)
	if err != nil {
		return nil, nil, err
	}
	w, err := r.load(h.Host)
	if err != nil {
		err = file.explain(err, h.Host)
	} else if err = place.outside(file.writable()); err == nil && file.needsModel() {
		err = r.checkModel(ctx, h)
	}
	if err != nil {
		h.close()
		return nil, nil, err
	}
	return w, h, nil
}

func (r *recipe) checkModel(ctx context.Context, h *host) error {
	if h.client == nil {
		return errNoKey
	}
	return r.Grants.checkModel(ctx, r.Model)
}

// explain takes the faults that the file's export has under a host.
func (file *inspection) explain(err error, host workflow.Host) error {
	// The file has the lines that its author knows, but a pipe cannot be read again.
	if isRegular(file.path) {
		_, inFile := file.load(host)
		err = cmp.Or(inFile, err)
	}
	if errors.Is(err, workflow.ErrNotGranted) {
		file.started = host.OpenServer
		return notGranted(err, file.needs())
	}
	return err
}

// complete adds to what the flags have put there.
func (r *recipe) complete(file *inspection) (err error) {
	r.Model = cmp.Or(r.Model, os.Getenv("AGENTMESH_MODEL"), defaultModel)
	if !strings.Contains(r.Model, "/") && (r.Offline || os.Getenv("OPENROUTER_BASE_URL") == "") {
		return failf(exitUsage, "the model %q is no id such as %q; \"agentmesh models\" lists them", r.Model, defaultModel)
	}
	if r.File, err = filepath.Abs(file.path); err != nil {
		return err
	}
	if r.Grants, err = r.Grants.forFile(file.path); err != nil {
		return err
	}
	if err := r.MCP.complete(file); err != nil {
		return err
	}
	export, err := file.Export()
	r.Workflow = string(export)
	return err
}
