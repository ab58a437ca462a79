package main

import (
	"strings"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

// standIn answers in place of a model when there is no key. It quotes the first
// sentence of the document that is not a heading.
func standIn(req openroutertest.Request) openroutertest.Reply {
	const longest = 25 // words
	var sentence []string
	for line := range strings.Lines(req.LastUserText()) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			if sentence = append(sentence, word); strings.HasSuffix(word, ".") || len(sentence) == longest {
				return openroutertest.Say(strings.Join(sentence, " "))
			}
		}
	}
	return openroutertest.Say(strings.Join(sentence, " "))
}
