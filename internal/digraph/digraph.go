// Package digraph has the graph algorithms that compiling a pipeline needs.
// Vertices are numbered from zero.
package digraph

import "slices"

// Graph lists the successors of each vertex.
type Graph [][]int

// Reach marks the vertices that can be reached from any of the roots.
func (g Graph) Reach(roots ...int) []bool {
	seen := make([]bool, len(g))
	for stack := slices.Clone(roots); len(stack) > 0; {
		v := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !seen[v] {
			seen[v] = true
			stack = append(stack, g[v]...)
		}
	}
	return seen
}

// Reverse returns the graph with every edge turned round.
func (g Graph) Reverse() Graph {
	degree, edges := make([]int, len(g)), 0
	for _, targets := range g {
		edges += len(targets)
		for _, to := range targets {
			degree[to]++
		}
	}
	reversed, pool := make(Graph, len(g)), make([]int, edges)
	for v, n := range degree {
		reversed[v], pool = pool[:0:n], pool[n:]
	}
	for from, targets := range g {
		for _, to := range targets {
			reversed[to] = append(reversed[to], from)
		}
	}
	return reversed
}

// Order returns the vertices that root reaches, each before its successors
// except along the edges that close a cycle.
func (g Graph) Order(root int) []int {
	order, seen := make([]int, 0, len(g)), make([]bool, len(g))
	var visit func(v int)
	visit = func(v int) {
		seen[v] = true
		for _, to := range g[v] {
			if !seen[to] {
				visit(to)
			}
		}
		order = append(order, v)
	}
	visit(root)
	slices.Reverse(order)
	return order
}

// Components groups the vertices that reach each other, all of which root must
// reach. It returns the group of each vertex and the number of groups. Every
// edge between groups leads to a higher number.
func (g Graph) Components(root int) (groupOf []int, groups int) {
	reversed := g.Reverse()
	groupOf = slices.Repeat([]int{-1}, len(g))
	var claim func(v int)
	claim = func(v int) {
		groupOf[v] = groups
		for _, from := range reversed[v] {
			if groupOf[from] < 0 {
				claim(from)
			}
		}
	}
	for _, v := range g.Order(root) {
		if groupOf[v] < 0 {
			claim(v)
			groups++
		}
	}
	return groupOf, groups
}

// Dominators is a tree in which a vertex's parent is the last one that every
// path from the root passes before it.
type Dominators struct {
	// Parent is -1 for a vertex that the root does not reach.
	Parent []int
	rank   []int
}

// Dominators uses the method of Cooper, Harvey and Kennedy.
func (g Graph) Dominators(root int) Dominators {
	order, reversed := g.Order(root), g.Reverse()
	d := Dominators{slices.Repeat([]int{-1}, len(g)), make([]int, len(g))}
	for i, v := range order {
		d.rank[v] = i
	}
	d.Parent[root] = root
	for changed := true; changed; {
		changed = false
		for _, v := range order[1:] {
			if parent := d.Common(reversed[v]); parent != d.Parent[v] {
				d.Parent[v], changed = parent, true
			}
		}
	}
	return d
}

// Common returns the nearest vertex that is, or dominates, each of vertices.
func (d Dominators) Common(vertices []int) int {
	common := -1
	for _, v := range vertices {
		if d.Parent[v] < 0 {
			continue
		}
		if common < 0 {
			common = v
		}
		for v != common && d.rank[common] > 0 {
			if d.rank[v] > d.rank[common] {
				v = d.Parent[v]
			} else {
				common = d.Parent[common]
			}
		}
	}
	return common
}
