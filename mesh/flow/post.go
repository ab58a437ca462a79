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
	Bundles map[int]bundle   `json:",omitempty"` // by sender
}

// bundle is what a step sent down several edges at once. Each of the branches
// copies the state, so with an entry for each edge a wide fork would cost the
// square of its width. A bundle is one entry, and is never changed.
type bundle struct {
	Parcels map[int]parcel `mesh:"shared"` // by edge
	// Last is the edge whose taker removes the bundle. No other taker comes after
	// that one, and those beside it have copies of the state.
	Last int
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

// takeBundled leaves the parcel for a taker to find again, and so is not for loops.
func (p post) takeBundled(sender, edge int) (parcel, bool) {
	b := p.Bundles[sender]
	taken, ok := b.Parcels[edge]
	if ok && edge == b.Last {
		delete(p.Bundles, sender)
	}
	return taken, ok
}

func (p post) holds(edge int) bool { return len(p.Waiting[edge]) > 0 }

func unpack[T any](parcels []parcel) []T {
	var values []T
	for _, p := range parcels {
		values = append(values, p.Values.([]T)...)
	}
	return values
}
