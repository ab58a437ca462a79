package flow

// inputEdge brings a run's inputs to the first step.
const inputEdge = 0

// due is where the head of a loop puts what an edge holds for the coming pass,
// apart from what goes back along that edge during the pass.
func due(edge int) int { return -1 - edge }

// post is the state of a flow's pipeline: the values that have been sent and
// not yet taken. An edge has one sender and one taker, so parallel steps never
// write to the same place.
type post struct {
	Waiting map[int][]parcel // by edge
}

// parcel is a slice of the values of one edge. It is never changed, so copies of
// the state share it.
type parcel struct {
	Values any `mesh:"shared"`
}

func (p post) take(edges []int) []parcel {
	var parcels []parcel
	for _, e := range edges {
		parcels = append(parcels, p.Waiting[e]...)
		delete(p.Waiting, e)
	}
	return parcels
}

func (p post) holds(edge int) bool { return len(p.Waiting[edge]) > 0 }

func unpack[T any](parcels []parcel) []T {
	var values []T
	for _, p := range parcels {
		values = append(values, p.Values.([]T)...)
	}
	return values
}
