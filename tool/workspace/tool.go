package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/tool"
)

// located is the arguments of a tool, which say where it works.
type located interface{ where() (root, path string) }

// newTool returns a tool that works on one place, and declares that place.
func (w *Workspace) newTool[In located, Out any](name, description string, effects tool.Effects,
	work func(context.Context, place, In) (Out, error), options ...tool.Option,
) tool.Tool {
	touches := func(_ context.Context, in In) ([]string, error) {
		p, err := w.locate(in.where())
		if err != nil {
			return nil, err
		}
		return []string{p.resource()}, nil
	}
	call := func(ctx context.Context, in In) (out Out, err error) {
		p, err := w.locate(in.where())
		switch {
		case err != nil:
			return out, err
		case effects.Has(tool.Write) && p.root.Access != ReadWrite:
			return out, fmt.Errorf("the root %q is read-only", p.root.ID)
		case !harness.Permits(ctx, p.resource(), effects): // a link may have changed since the gate asked
			return out, fmt.Errorf("the policy does not allow this on %q", p.resource())
		}
		if out, err = work(ctx, p, in); err != nil {
			return out, fmt.Errorf("%s: %w", p.resource(), withoutPath(err))
		}
		return out, nil
	}
	return tool.New(name, description+" "+w.describeRoots(), call, append(options, tool.WithEffects(effects), tool.Touches(touches))...)
}

// withoutPath returns the cause of an error of package os, whose own text may
// have a path of the host in it.
func withoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return withoutPath(e.Err)
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return withoutPath(e.Err)
	}
	return err
}
