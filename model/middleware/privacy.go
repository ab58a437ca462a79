package middleware

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/agentmesh/agentmesh/routing"
)

// private is a client that adds restrictions on where data may go to every request.
type private interface{ Privacy() routing.Preferences }

// restriction returns what gives a request for backup the privacy of client. It is read
// ahead of the calls, since a breaker may keep them from the client altogether.
func restriction[Req any](client, backup any) (func(Req) Req, error) {
	wanted, own := privacyOf(reflect.ValueOf(client), 0), privacyOf(reflect.ValueOf(backup), 0)
	request := reflect.TypeFor[Req]()
	one := request
	if one.Kind() == reflect.Slice {
		one = one.Elem()
	}
	field := fieldOf(one, "Routing", reflect.TypeFor[routing.Preferences]())
	switch {
	case wanted.IsZero(), field == nil && reflect.DeepEqual(own.Merge(wanted), own):
		return func(req Req) Req { return req }, nil
	case field == nil:
		return nil, fmt.Errorf("the client restricts where data may go, and %s has no Routing to tell the backup; give that the same restrictions", request)
	}
	restrict := func(req reflect.Value) {
		route, _ := reflect.TypeAssert[*routing.Preferences](req.FieldByIndex(field).Addr())
		*route = wanted.Merge(*route)
	}
	return func(req Req) Req {
		v := reflect.ValueOf(&req).Elem()
		if one == request {
			restrict(v)
			return req
		}
		v.Set(reflect.AppendSlice(reflect.Zero(request), v)) // the caller's stay as they are
		for i := range v.Len() {
			restrict(v.Index(i))
		}
		return req
	}, nil
}

// privacyOf returns the restrictions of a client, or of all those in the fields of a
// wrapper. What a closure holds cannot be seen.
func privacyOf(client reflect.Value, depth int) (all routing.Preferences) {
	const deepest = 16
	for client.Kind() == reflect.Interface {
		client = client.Elem()
	}
	if isNil(client) || depth > deepest {
		return all
	}
	if client.Kind() == reflect.Pointer { // which may have come from a field that is not exported
		client = reflect.NewAt(client.Type().Elem(), client.UnsafePointer())
	}
	if client.CanInterface() {
		if p, ok := reflect.TypeAssert[private](client); ok {
			return p.Privacy().Privacy()
		}
	}
	switch client = reflect.Indirect(client); client.Kind() {
	case reflect.Struct:
		for field, value := range client.Fields() {
			if holdsClient(field.Type) {
				all = all.Merge(privacyOf(value, depth+1))
			}
		}
	case reflect.Slice:
		for i := 0; holdsClient(client.Type()) && i < client.Len(); i++ {
			all = all.Merge(privacyOf(client.Index(i), depth+1))
		}
	default:
	}
	return all
}

func holdsClient(t reflect.Type) bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return slices.ContainsFunc([]string{"Complete", "Do", "Poll"}, func(method string) bool {
		_, ok := t.MethodByName(method)
		return ok
	})
}

// fieldOf returns the index of a field of a struct, or nil. It follows no pointer, behind
// which the field would be shared.
func fieldOf(t reflect.Type, name string, of reflect.Type) []int {
	if t.Kind() != reflect.Struct {
		return nil
	}
	f, ok := t.FieldByName(name)
	for i := 1; ok && i < len(f.Index); i++ {
		ok = t.FieldByIndex(f.Index[:i]).Type.Kind() == reflect.Struct
	}
	if !ok || f.Type != of {
		return nil
	}
	return f.Index
}
