package main

import (
	"fmt"
	"slices"
)

// target is what agentmesh should achieve against the best of some peers.
type target struct {
	peers  []string
	factor float64
	// ceiling says that agentmesh does more than the peer, and may cost factor
	// times as much. Otherwise the peer should cost factor times what it does.
	ceiling bool
}

func better(factor float64, peers ...string) []target {
	return []target{{peers: peers, factor: factor}}
}

func within(factor float64, peer string) []target {
	return []target{{peers: []string{peer}, factor: factor, ceiling: true}}
}

// judge takes figures with that of agentmesh first.
func (t target) judge(figures []figure) (ratio string, met bool) {
	var best figure
	for _, f := range figures {
		if slices.Contains(t.peers, f.library) && (best.library == "" || f.Cost < best.Cost) {
			best = f
		}
	}
	if t.ceiling {
		times := figures[0].Cost / best.Cost
		return fmt.Sprintf("%.2fx the cost of %s", times, best.library), times <= t.factor
	}
	times := best.Cost / figures[0].Cost
	return fmt.Sprintf("%.2fx %s", times, best.library), times >= t.factor
}

func (t target) String() string {
	if t.ceiling {
		return fmt.Sprintf("≤ %gx", t.factor)
	}
	return fmt.Sprintf("≥ %gx", t.factor)
}
