package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentmesh/agentmesh/cmd/agentmesh/internal/advice"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
)

func runsCommand(c *console) *cobra.Command {
	place := &storeFlag{}
	cmd := &cobra.Command{
		Use:   "runs",
		Short: "List, show, resume, approve, deny and prune stored runs",
		Long:  "Work with stored runs. RUN is an id, or as much of its beginning as is unique.",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	place.register(cmd.PersistentFlags())
	cmd.AddCommand(listCommand(c, place), showCommand(c, place), resumeCommand(c, place), approveCommand(c, place), denyCommand(c, place), pruneCommand(c, place))
	return cmd
}

// summary is what "runs list" says of a run.
type summary struct {
	RunID    string      `json:"run_id"`
	Workflow string      `json:"workflow"`
	Status   run.Status  `json:"status"`
	Offline  bool        `json:"offline"`
	Notice   string      `json:"notice,omitempty"`
	Created  time.Time   `json:"created"`
	Updated  time.Time   `json:"updated"`
	Usage    model.Usage `json:"usage"`
	Error    string      `json:"error,omitempty"`
}

// summaryOf takes a nil recipe for a run that this program did not begin.
func summaryOf(info run.Info, r *recipe) summary {
	s := summary{RunID: info.ID, Workflow: info.Pipeline, Status: info.Status, Created: info.Created, Updated: info.Updated, Usage: info.Usage, Error: info.Error}
	if r != nil && r.Offline {
		s.Offline, s.Notice = true, offlineNotice
	}
	if r != nil {
		s.Error = advice.ForFile(s.Error)
	}
	return s
}

func (s summary) cost() string {
	text := "$" + s.Usage.Cost.String()
	if s.Usage.UnpricedCalls > 0 || s.Status == run.Running { // whose usage is as of its last start
		text += "+"
	}
	if s.Offline {
		text += " (offline, not real)"
	}
	return text
}

// recipeIfAny returns nil for a run whose recipe is missing, damaged or too new.
func recipeIfAny(ctx context.Context, store run.Store, id string) (*recipe, error) {
	r, err := readRecipe(ctx, store, id)
	if _, refused := errors.AsType[*exitError](err); refused {
		return nil, nil
	}
	return r, err
}

func listCommand(c *console, place *storeFlag) *cobra.Command {
	var filter run.Filter
	var status *choice
	var limit uint
	var asJSON bool
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List runs, the newest first", Args: takes(0, 0), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: place.with(func(ctx context.Context, store run.Store, _ []string) error {
			if status.index > 0 {
				filter.Statuses = []run.Status{run.Status(status.String())}
			}
			runs, rows := []summary{}, table{{"RUN", "STATUS", "BEGAN", "WORKFLOW", "COST"}}
			for info, err := range allRuns(ctx, store, filter) {
				if err != nil {
					return err
				}
				if limit > 0 && uint(len(runs)) == limit {
					defer c.notef("There are older runs; --limit 0 lists all.")
					break
				}
				r, err := recipeIfAny(ctx, store, info.ID)
				if err != nil {
					return err
				}
				s := summaryOf(info, r)
				runs = append(runs, s)
				rows.add(shortID(s.RunID), string(s.Status), s.Created.Local().Format(time.DateTime), s.Workflow, s.cost())
			}
			switch {
			case asJSON:
				return c.printJSON(runs)
			case len(runs) == 0:
				c.notef("There are no such runs.")
				return nil
			}
			return c.print(rows.String())
		}),
	}
	status = choiceFlag(cmd, "status", "only runs with this status", "any", "running", "paused", "suspended", "completed", "failed", "cancelled")
	cmd.Flags().StringVar(&filter.Pipeline, "workflow", "", "only runs of the workflow with this `NAME`")
	cmd.Flags().UintVar(&limit, "limit", 20, "the most runs to list; 0 for all")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func pruneCommand(c *console, place *storeFlag) *cobra.Command {
	olderThan := age(30 * day)
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "prune [RUN...]",
		Short: "Delete the runs that ended long ago, or those named",
		Long: `Delete the runs that completed, failed or were cancelled long ago.

Runs that are named are deleted whatever their age and status, unless a process is working on them.`,
		ValidArgsFunction: place.completeRuns(),
	}
	cmd.RunE = place.with(func(ctx context.Context, store run.Store, args []string) (err error) {
		var deleted int
		switch {
		case len(args) == 0:
			deleted, err = store.Prune(ctx, time.Now().Add(-time.Duration(olderThan)))
		case cmd.Flags().Changed("older-than"):
			return failf(exitUsage, "name runs or give --older-than, but not both")
		default:
			deleted, err = deleteRuns(ctx, store, args)
		}
		if asJSON {
			return errors.Join(err, c.printJSON(map[string]int{"deleted": deleted}))
		}
		return errors.Join(err, c.print(fmt.Sprintf("Deleted %s.\n", count(deleted, "run"))))
	})
	cmd.Flags().Var(&olderThan, "older-than", "how long ago a run must have ended, such as 7d, 12h or 0")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// deleteRuns deletes none unless it finds all.
func deleteRuns(ctx context.Context, store run.Store, prefixes []string) (deleted int, _ error) {
	ids := map[string]bool{}
	for _, prefix := range prefixes {
		info, err := findRun(ctx, store, prefix)
		if err != nil {
			return 0, err
		}
		ids[info.ID] = true
	}
	for id := range ids {
		if err := store.Delete(ctx, id); err != nil {
			return deleted, err
		}
		deleted++
	}
	return deleted, nil
}
