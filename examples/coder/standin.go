package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

var (
	failurePattern    = regexp.MustCompile(`FAIL (\S+) (\d+) (\d+): got .*, want (-?\d+)`)
	arithmeticPattern = regexp.MustCompile(`\$1 \S \$2`)
	targetPattern     = regexp.MustCompile(`deploy to (\w+)`)
)

// standIn answers in place of a model when there is no key. It can mend one kind
// of fault, a wrong operator, and like a model it knows only what the request
// holds: the task, the output of the tests and the source.
func standIn(req openroutertest.Request) openroutertest.Reply {
	results := req.ToolResults()
	if len(results) == 0 {
		return call("run_tests", fields{})
	}
	last := results[len(results)-1]
	failures := failurePattern.FindAllStringSubmatch(results[0].Text, -1)
	switch target := targetPattern.FindStringSubmatch(req.LastUserText()); {
	case last.Name == "run_tests" && strings.HasSuffix(last.Text, "[exit code 0]") && target != nil:
		return call("deploy", fields{"target": target[1]})
	case last.Name == "run_tests" && len(results) == 1 && len(failures) > 0:
		return call("read_file", fields{"path": failures[0][1]})
	case last.Name == "read_file" && len(failures) > 0:
		return mend(last.Text, failures)
	case last.Name == "edit_file":
		return call("run_tests", fields{})
	case last.Name == "deploy":
		return openroutertest.Say(report(req))
	}
	return call("cannot_complete", fields{"reason": "I cannot get past this: " + last.Text})
}

// mend looks for the operator that gives what every failed case wants.
func mend(source string, failures [][]string) openroutertest.Reply {
	old := arithmeticPattern.FindString(source)
	for i, operator := range []string{"+", "-", "*"} {
		stillFails := func(failure []string) bool {
			a, _ := strconv.Atoi(failure[2]) // the pattern took only digits
			b, _ := strconv.Atoi(failure[3])
			return strconv.Itoa([]int{a + b, a - b, a * b}[i]) != failure[4]
		}
		if old != "" && !slices.ContainsFunc(failures, stillFails) {
			return call("edit_file", fields{"path": failures[0][1], "old": old, "new": "$1 " + operator + " $2"})
		}
	}
	return call("cannot_complete", fields{"reason": "no operator gives what the tests want"})
}

// report tells of the edits in the conversation, and of the last result.
func report(req openroutertest.Request) string {
	var text strings.Builder
	for _, m := range req.Messages {
		for _, c := range m.ToolCalls() {
			var edit fields
			if c.Name == "edit_file" && json.Unmarshal([]byte(c.Arguments), &edit) == nil {
				fmt.Fprintf(&text, "I changed `%s` to `%s` in %s. ", edit["old"], edit["new"], edit["path"])
			}
		}
	}
	results := req.ToolResults()
	return text.String() + "The deploy: " + results[len(results)-1].Text
}

type fields map[string]string

func call(name string, arguments fields) openroutertest.Reply {
	data, _ := json.Marshal(arguments) // strings always encode
	return openroutertest.Call(name, string(data))
}
