package harness

import (
	"context"
	"reflect"

	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/model"
)

// reporter is a Chat that passes each of its attempts through [model.BeginAttempt].
type reporter interface{ ReportsAttempts() }

var chatType, reporterType = reflect.TypeFor[model.Chat](), reflect.TypeFor[reporter]()

// reportsAttempts tells the client and its wrappers from a Chat of another make.
// A cap must know before the call: the client bounds each attempt with its own
// prices, and anything else must be bounded here or refused. A wrapper counts if
// its fields hold Chats, all of which count. What a closure holds cannot be seen.
func reportsAttempts(chat reflect.Value, depth int) bool {
	const deepest = 16
	for chat.Kind() == reflect.Interface {
		chat = chat.Elem()
	}
	if !chat.IsValid() || depth > deepest {
		return false
	}
	if chat.Type().Implements(reporterType) {
		return true
	}
	if chat = reflect.Indirect(chat); chat.Kind() != reflect.Struct {
		return false
	}
	var inner []reflect.Value
	for field, value := range chat.Fields() {
		switch t := field.Type; {
		case t.Implements(chatType):
			inner = append(inner, value)
		case t.Kind() == reflect.Slice && t.Elem().Implements(chatType):
			for i := range value.Len() {
				inner = append(inner, value.Index(i))
			}
		}
	}
	for _, value := range inner {
		if !reportsAttempts(value, depth+1) {
			return false
		}
	}
	return len(inner) > 0
}

// CatalogOf returns the catalog of chat's models: its own, or else the one in
// ctx, or nil.
func CatalogOf(ctx context.Context, chat model.Chat) catalog.Catalog {
	switch c := chat.(type) {
	case interface{ Catalog() *catalog.Cache }:
		return c.Catalog()
	case catalog.Catalog:
		return c
	}
	return catalog.FromContext(ctx)
}
