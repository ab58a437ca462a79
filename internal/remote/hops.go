package remote

import (
	"context"
	"net/http"
	"strconv"
)

// hopsHeader counts the served runs that wait for a request, one behind another. Each of them has
// a budget of its own, so nothing else would end a circle of calls.
const hopsHeader = "Agentmesh-Hops"

type hopsKey struct{}

// Hops returns how many served runs have led to r.
func Hops(r *http.Request) int {
	hops, _ := strconv.ParseUint(r.Header.Get(hopsHeader), 10, 16) // none is 0, and too many the most
	return int(hops)
}

// Served returns the context for a served run to which so many others have led.
func Served(ctx context.Context, hops int) context.Context {
	return context.WithValue(ctx, hopsKey{}, hops)
}

func passHops(r *http.Request) {
	if hops, served := r.Context().Value(hopsKey{}).(int); served {
		r.Header.Set(hopsHeader, strconv.Itoa(hops+1))
	}
}
