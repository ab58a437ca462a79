package main

import (
	"strings"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

// standIn answers in place of a model when there is no key, by quoting the first source.
// The vectors and the ranks are the stand-in's own, which compare words and not meaning.
func standIn(req openroutertest.Request) openroutertest.Reply {
	_, sources, _ := strings.Cut(req.LastUserText(), "\n[1] ")
	first, _, _ := strings.Cut(sources, "\n")
	return openroutertest.Say("The nearest passage says: " + first + " [1]")
}
