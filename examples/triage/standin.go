package main

import (
	"fmt"
	"regexp"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

var (
	refundWords    = regexp.MustCompile(`(?i)refund|money back`)
	technicalWords = regexp.MustCompile(`(?i)error|crash|log in|password`)
	orderNumber    = regexp.MustCompile(`(?i)order\D{0,10}(\d+)`)
)

// standIn answers in place of a model when there is no key. It goes by keywords, and
// like a model it knows only what the request holds: the ticket and the tool's result.
func standIn(req openroutertest.Request) openroutertest.Reply {
	ticket := req.LastUserText()
	if !req.HasTool("refund") {
		return openroutertest.Say(fmt.Sprintf(`{"category":%q}`, categoryOf(ticket)))
	}
	if results := req.ToolResults(); len(results) > 0 {
		return openroutertest.Say("Thank you for writing. " + results[len(results)-1].Text)
	}
	if number := orderNumber.FindStringSubmatch(ticket); number != nil {
		return openroutertest.Call("refund", fmt.Sprintf(`{"order":%q}`, number[1]))
	}
	return openroutertest.Say("Please tell us the number of your order.")
}

func categoryOf(ticket string) string {
	switch {
	case refundWords.MatchString(ticket):
		return "refund"
	case technicalWords.MatchString(ticket):
		return "technical"
	}
	return "general"
}
