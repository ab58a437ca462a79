package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/user"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/cmd/agentmesh/internal/progress"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/internal/plain"
	"github.com/agentmesh/agentmesh/run"
)

// demand is what a pause wants of a person.
type demand int

const (
	// wantsConsent is a tool's approval, and wantsYes a node's: a question whose answer is true.
	wantsConsent demand = iota
	wantsYes
	wantsText
	// wantsJSON is a question of a Go program.
	wantsJSON
	wantsOutcome
)

func demandOf(p harness.Pause) demand {
	var schema struct{ Type string }
	_ = json.Unmarshal(p.Schema, &schema) // any other schema takes JSON
	switch {
	case p.Kind == harness.PauseApproval:
		return wantsConsent
	case p.Kind == harness.PauseUnknown:
		return wantsOutcome
	case schema.Type == "boolean":
		return wantsYes
	case schema.Type == "string":
		return wantsText
	}
	return wantsJSON
}

// assent returns the decision that says yes to p. The answer is nil if none was given, and
// again asks for a call of unknown outcome to be repeated.
func assent(p harness.Pause, answer *string, again bool) (harness.Decision, error) {
	refuse := func(why string) (harness.Decision, error) {
		return harness.Decision{}, failf(exitUsage, "pause %s %s", shortID(p.ID), why)
	}
	switch wants := demandOf(p); {
	case again && wants == wantsOutcome:
		return harness.Decision{Approved: true}, nil
	case again:
		return refuse("is no call of unknown outcome, so it takes no --again")
	case answer != nil && (wants == wantsConsent || wants == wantsYes):
		return refuse("is an approval, so it takes no --answer; approve or deny it")
	case wants == wantsConsent:
		return harness.Decision{Approved: true}, nil
	case wants == wantsYes:
		return harness.Decision{Answer: json.RawMessage("true")}, nil
	case answer == nil && wants == wantsOutcome:
		return refuse("is a call that may have taken effect; give its result with --answer, or repeat it with --again")
	case answer == nil:
		return refuse("is a question; give --answer")
	case wants == wantsJSON || wants == wantsOutcome && json.Valid([]byte(*answer)):
		return harness.Decision{Answer: json.RawMessage(*answer)}, nil
	}
	text, err := json.Marshal(*answer)
	return harness.Decision{Answer: text}, err
}

func currentUser() string {
	if u, err := user.Current(); err == nil && u.Username != "" {
		return u.Username
	}
	return cmp.Or(os.Getenv("USER"), "unknown")
}

// pausesOf returns the open pauses of a run, or all of them, the oldest first.
func pausesOf(ctx context.Context, store run.Store, id string, all bool) (pauses []harness.Pause, _ error) {
	filter := harness.PauseFilter{RunID: id, All: all}
	for {
		page, err := harness.Pauses(ctx, store, filter)
		if err != nil || len(page) == 0 {
			slices.SortStableFunc(pauses, func(a, b harness.Pause) int { return a.Created.Compare(b.Created) })
			return pauses, err
		}
		pauses, filter.After = append(pauses, page...), page[len(page)-1].ID
	}
}

func placeOf(p harness.Pause) string {
	return plain.Line(strings.TrimSuffix(p.Path, progress.ApprovalSuffix))
}

// describePause shows a call's arguments whole, with what is invisible in them written out.
func describePause(p harness.Pause) string {
	where, call := placeOf(p), plain.Line(p.Tool)
	if len(p.Resources) > 0 {
		call += " on " + plain.Line(strings.Join(p.Resources, ", "))
	}
	switch demandOf(p) {
	case wantsConsent:
		return fmt.Sprintf("%s wants to call %s (%v):\n%s", where, call, p.Effects, quoted(plain.Escape(p.Arguments)))
	case wantsOutcome:
		return fmt.Sprintf("%s was cut off in a call of %s, which may have taken effect:\n%s", where, call, quoted(plain.Escape(p.Arguments)))
	case wantsYes:
		return fmt.Sprintf("%s needs approval:\n%s", where, quoted(plain.Clean(p.Question)))
	}
	return fmt.Sprintf("%s asks:\n%s", where, quoted(plain.Clean(p.Question)))
}

// decisionCommands returns the lines that can decide p.
func (f *storeFlag) decisionCommands(p harness.Pause) string {
	line := func(verb string, flags ...string) string {
		return "  " + f.command(append([]string{verb, shellWord(plain.Line(shortID(p.RunID))), shortID(p.ID)}, flags...)...) + "\n"
	}
	switch demandOf(p) {
	case wantsText:
		return line("approve", "--answer TEXT") + line("deny")
	case wantsJSON:
		return line("approve", "--answer JSON") + line("deny")
	case wantsOutcome:
		return line("approve", "--answer ITS_RESULT") + line("approve", "--again") + line("deny")
	}
	return line("approve") + line("deny")
}
