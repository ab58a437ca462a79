package main

import (
	"fmt"
	"regexp"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

var datePattern = regexp.MustCompile(`\d{4}-\d\d-\d\d`)

// standIn answers in place of a model when there is no key. It hands the date in
// the question to the tool, and repeats what the tool says.
func standIn(req openroutertest.Request) openroutertest.Reply {
	date := datePattern.FindString(req.LastUserText())
	if results := req.ToolResults(); len(results) > 0 {
		return openroutertest.Say(fmt.Sprintf("%s: %s.", date, results[0].Text))
	}
	return openroutertest.Call("weekday", fmt.Sprintf(`{"date":%q}`, date))
}
