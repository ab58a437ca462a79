package main

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
)

// storeFlag is --store.
type storeFlag struct{ given string }

func (f *storeFlag) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.given, "store", "", "where runs are kept: an SQLite `FILE` or a postgres:// URL (default $AGENTMESH_STORE, or a file in your state folder)")
}

func (f *storeFlag) chosen() string { return cmp.Or(f.given, os.Getenv("AGENTMESH_STORE")) }

func (f *storeFlag) dsn() string {
	return cmp.Or(f.chosen(), filepath.Join(xdg.StateHome, "agentmesh", "runs.db"))
}

func (f *storeFlag) isURL() bool { return strings.Contains(f.dsn(), "://") }

// create opens the store, and makes it if there is none.
func (f *storeFlag) create(ctx context.Context) (*sqlstore.Store, error) {
	store, err := sqlstore.Open(ctx, f.dsn())
	if err != nil && ctx.Err() == nil {
		return nil, failf(exitSetup, "%w", err)
	}
	return store, err
}

// open is for commands that only look. A mistyped path must not make an empty store.
func (f *storeFlag) open(ctx context.Context) (*sqlstore.Store, error) {
	if f.chosen() != "" && f.missing() {
		return nil, failf(exitSetup, "the store that --store or AGENTMESH_STORE names does not exist")
	}
	return f.create(ctx)
}

func (f *storeFlag) missing() bool {
	_, err := os.Stat(f.dsn())
	return !f.isURL() && errors.Is(err, fs.ErrNotExist)
}

// outside refuses folders in which a file could rewrite the store, and with it its own
// grants and limits.
func (f *storeFlag) outside(writable []string) error {
	if f.isURL() {
		return nil
	}
	// The nearest that exists, since a root does, and since only its links can be followed.
	place := f.dsn()
	for _, err := os.Stat(place); err != nil && place != filepath.Dir(place); _, err = os.Stat(place) {
		place = filepath.Dir(place)
	}
	if within(writable, realPath(place)) {
		return failf(exitNotGranted, "the file could write to the store %s, and so change its own grants; give --store a place outside its workspace", f.dsn())
	}
	return nil
}

// with returns an action that has the store open.
func (f *storeFlag) with(fn func(ctx context.Context, store run.Store, args []string) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, args []string) error {
		store, err := f.open(ctx)
		if err != nil {
			return err
		}
		defer store.Close()
		return fn(ctx, store, args)
	})
}

// command returns a line of "agentmesh runs" that finds this store from any folder. It
// leaves out passwords.
func (f *storeFlag) command(words ...string) string {
	line := "agentmesh runs " + strings.Join(words, " ")
	if f.given == "" && (f.isURL() || filepath.IsAbs(f.dsn())) {
		return line
	}
	place, _ := filepath.Abs(f.dsn())
	if f.isURL() {
		place = "URL"
		if u, err := url.Parse(f.dsn()); err == nil {
			query := u.Query()
			query.Del("password")
			query.Del("sslpassword")
			if u.RawQuery = query.Encode(); u.User != nil {
				u.User = url.User(u.User.Username())
			}
			place = u.String()
		}
	}
	return line + " --store " + shellWord(place)
}

// allRuns goes through every page of a listing.
func allRuns(ctx context.Context, store run.Store, filter run.Filter) iter.Seq2[run.Info, error] {
	return func(yield func(run.Info, error) bool) {
		for {
			page, err := store.Runs(ctx, filter)
			if err != nil {
				yield(run.Info{}, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, info := range page {
				if !yield(info, nil) {
					return
				}
			}
			filter.After = &page[len(page)-1]
		}
	}
}

// findRun returns the run with this id, or the only one whose id begins so.
func findRun(ctx context.Context, store run.Store, prefix string) (run.Info, error) {
	if prefix == "" {
		return run.Info{}, failf(exitUsage, "the run's id is empty")
	}
	if info, err := store.Run(ctx, prefix); !errors.Is(err, run.ErrNotFound) {
		return info, err
	}
	var found run.Info
	for info, err := range allRuns(ctx, store, run.Filter{Limit: 1000}) {
		switch {
		case err != nil:
			return info, err
		case !strings.HasPrefix(info.ID, prefix):
		case found.ID != "":
			return info, failf(exitUsage, "several runs begin with %q, such as %s and %s; give more of the id", prefix, found.ID, info.ID)
		default:
			found = info
		}
	}
	if found.ID == "" {
		return found, failf(exitUsage, "run %q: %w; \"agentmesh runs list\" shows the ids", prefix, run.ErrNotFound)
	}
	return found, nil
}

// completeRuns offers the newest runs that have one of the statuses, or any if none is given.
func (f *storeFlag) completeRuns(statuses ...run.Status) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (ids []string, _ cobra.ShellCompDirective) {
		if f.missing() || len(args) > 0 && cmd.Name() != "prune" {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		store, err := f.open(cmd.Context())
		if err != nil {
			return nil, cobra.ShellCompDirectiveError
		}
		defer store.Close()
		runs, _ := store.Runs(cmd.Context(), run.Filter{Statuses: statuses, Limit: 1000})
		for _, info := range runs {
			if strings.HasPrefix(info.ID, typed) {
				ids = append(ids, cobra.CompletionWithDesc(plain.Line(info.ID), plain.Line(info.Pipeline+", "+string(info.Status))))
			}
		}
		return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}
