package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentmesh/agentmesh/harness"
)

var errLater = errors.New("left for later")

// interview asks at the terminal, and returns the pauses that are left undecided.
func (s *session) interview(ctx context.Context, pauses []harness.Pause) []harness.Pause {
	for i, p := range pauses {
		dropTypedAhead(s.keyboard.Fd()) // what was typed before the question is no answer to it
		fmt.Fprint(s.err, "\n"+describePause(p))
		decision, err := s.askAbout(ctx, p)
		if err != nil {
			return pauses[i:]
		}
		decision.By = currentUser()
		switch err := harness.Decide(ctx, s.store, p.ID, decision); {
		case errors.Is(err, harness.ErrDecided), errors.Is(err, harness.ErrExpired):
			s.notef("Your answer does not count: %v", err)
		case err != nil:
			s.complain(err)
			return pauses[i:]
		}
	}
	return nil
}

func (s *session) askAbout(ctx context.Context, p harness.Pause) (harness.Decision, error) {
	switch demandOf(p) {
	case wantsText, wantsJSON:
		answer, err := s.ask(ctx, "Your answer, or Enter to leave it for later: ")
		if err != nil || answer == "" {
			return harness.Decision{}, errLater
		}
		return assent(p, &answer, false)
	case wantsOutcome:
		word, err := s.choose(ctx, "Is it [d]one, has it [f]ailed, make it [a]gain, or decide [l]ater? ", "done", "failed", "again")
		if err != nil || word == "failed" {
			return harness.Decision{}, err
		}
		if word == "again" {
			return assent(p, nil, true)
		}
		result, err := s.ask(ctx, "Its result: ")
		if err != nil {
			return harness.Decision{}, errLater
		}
		return assent(p, &result, false)
	}
	word, err := s.choose(ctx, "Approve? [y]es, [n]o, [l]ater: ", "yes", "no")
	if err != nil || word == "no" {
		return harness.Decision{}, err
	}
	return assent(p, nil, false)
}

// choose asks until the reply begins one of the words. No word is the default, so that a
// stray Enter decides nothing.
func (s *session) choose(ctx context.Context, prompt string, words ...string) (string, error) {
	for {
		reply, err := s.ask(ctx, prompt)
		if err != nil {
			return "", errLater
		}
		typed := func(word string) bool { return reply != "" && strings.HasPrefix(word, strings.ToLower(reply)) }
		if i := slices.IndexFunc(words, typed); i >= 0 {
			return words[i], nil
		} else if typed("later") {
			return "", errLater
		}
	}
}
