package harness

import (
	"reflect"

	"github.com/agentmesh/agentmesh/model"
)

// reporter is a Chat that passes each of its attempts through [model.BeginAttempt].
type reporter interface{ ReportsAttempts() }

var chatType, reporterType = reflect.TypeFor[model.Chat](), reflect.TypeFor[reporter]()

// reportsAttempts tells the client and its wrappers from a Chat of another make.
// A cap must know before the call: the client bounds each attempt with its own
// prices, and anything else must be bounded here or refused. A wrapper counts if
// its fields hold Chats, all of which count. What a closure holds cannot be seen.
func reportsAttempts(chat model.Chat) bool {
	if _, ok := chat.(reporter); ok {
		return true
	}
	return leadsTo(reflect.ValueOf(chat), isChat, isReporter, 0)
}

func isChat(t reflect.Type) bool { return t.Implements(chatType) }

// isOperation goes by name, since a wrapper such as [model.FanOut] holds one of other types.
func isOperation(t reflect.Type) bool {
	_, ok := t.MethodByName("Do")
	return ok || isRemote(t)
}

func isRemote(t reflect.Type) bool {
	_, ok := t.MethodByName("Poll")
	return ok
}

func isReporter(t reflect.Type) bool { return t.Implements(reporterType) }

func isReportingRemote(t reflect.Type) bool { return isReporter(t) && isRemote(t) }

// leadsTo reports whether client is wanted, or holds clients that all lead to one that is.
func leadsTo(client reflect.Value, isClient, wanted func(reflect.Type) bool, depth int) bool {
	const deepest = 16
	for client.Kind() == reflect.Interface {
		client = client.Elem()
	}
	if !client.IsValid() || depth > deepest {
		return false
	}
	if wanted(client.Type()) {
		return true
	}
	if client = reflect.Indirect(client); client.Kind() != reflect.Struct {
		return false
	}
	var inner []reflect.Value
	for field, value := range client.Fields() {
		switch t := field.Type; {
		case isClient(t):
			inner = append(inner, value)
		case t.Kind() == reflect.Slice && isClient(t.Elem()):
			for i := range value.Len() {
				inner = append(inner, value.Index(i))
			}
		}
	}
	for _, value := range inner {
		if !leadsTo(value, isClient, wanted, depth+1) {
			return false
		}
	}
	return len(inner) > 0
}
