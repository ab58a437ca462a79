package main

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

var (
	damagedWords = regexp.MustCompile(`(?i)crack|broke|damage|leak`)
	lateWords    = regexp.MustCompile(`(?i)late|where|waiting|not arrived`)
)

// standIn answers in place of a model when there is no key. It goes by keywords, and like a
// model it knows only what the request holds, and takes longer over a longer answer.
func standIn(pace time.Duration) func(openroutertest.Request) openroutertest.Reply {
	return func(req openroutertest.Request) openroutertest.Reply {
		reply := answer(req)
		reply.Delay = pace * time.Duration(3+len(reply.Text)/25)
		return reply
	}
}

func answer(req openroutertest.Request) openroutertest.Reply {
	known := map[string]string{}
	for line := range strings.Lines(req.LastUserText()) {
		label, text, _ := strings.Cut(strings.TrimSpace(line), ": ")
		known[label] = text
	}
	number, results := fmt.Sprintf(`{"order":%q}`, known["Order"]), req.ToolResults()
	is := func(role string) bool { return strings.Contains(req.SystemText(), role) }
	switch {
	case is("Tracker") && len(results) == 0:
		reply := openroutertest.Call("get_order", number)
		reply.ToolCalls = append(reply.ToolCalls, openroutertest.Call("track_parcel", number).ToolCalls...)
		return reply
	case len(results) > 0:
		return openroutertest.Say(results[len(results)-1].Text)
	case is("Sorter"):
		return openroutertest.Say(fmt.Sprintf(`{"topic":%q}`, topicOf(known["Message"])))
	case is("Librarian"):
		return openroutertest.Call("search_policy", fmt.Sprintf(`{"topic":%q}`, known["Topic"]))
	case is("Judge") && known["Topic"] == "damaged":
		return openroutertest.Say(`{"verdict":"refund"}`)
	case is("Judge"):
		return openroutertest.Say(`{"verdict":"explain"}`)
	case is("Clerk"):
		return openroutertest.Call("refund_order", fmt.Sprintf(`{"order":%q,"reason":"It arrived damaged."}`, known["Order"]))
	}
	return openroutertest.Say(strings.TrimSpace("Thank you for writing. " + known["Rule"] + " " + known["Refund"]))
}

func topicOf(message string) string {
	switch {
	case damagedWords.MatchString(message):
		return "damaged"
	case lateWords.MatchString(message):
		return "late"
	}
	return "other"
}
