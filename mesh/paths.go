package mesh

// checkPaths makes sure that every node lies on a way from Start to End.
func (c *compiler[S]) checkPaths() {
	successors := make([][]int, len(c.vertices))
	// A dead end counts as an end, so that the nodes before it are not blamed too.
	ends := []int{endIndex}
	for i := range c.vertices {
		successors[i] = c.vertices[i].targets
		if i != endIndex && c.vertices[i].exit == nil {
			ends = append(ends, i)
		}
	}
	started := c.vertices[startIndex].exit != nil
	if !started {
		c.fault("no initial node; add an edge from mesh.Start")
	}
	reached, ending := reach(successors, startIndex), reach(reverse(successors), ends...)
	for i := firstNode; i < len(c.vertices); i++ {
		v := &c.vertices[i]
		if started && !reached[i] {
			c.fault("node %q is unreachable (%s); no edge leads to it from Start", v.name, v.site)
		}
		if v.exit == nil {
			c.fault("node %q is a dead end (%s); add an edge from it, perhaps to mesh.End", v.name, v.site)
		} else if !ending[i] {
			c.fault("node %q has no way to End (%s); every path from it loops for ever", v.name, v.site)
		}
	}
}

// reach marks the vertices that can be reached from any of the roots.
func reach(successors [][]int, roots ...int) []bool {
	seen := make([]bool, len(successors))
	for stack := roots; len(stack) > 0; {
		v := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !seen[v] {
			seen[v] = true
			stack = append(stack, successors[v]...)
		}
	}
	return seen
}

// reverse returns the graph with every edge turned round.
func reverse(successors [][]int) [][]int {
	degree, edges := make([]int, len(successors)), 0
	for _, targets := range successors {
		edges += len(targets)
		for _, to := range targets {
			degree[to]++
		}
	}
	predecessors, pool := make([][]int, len(successors)), make([]int, edges)
	for v, n := range degree {
		predecessors[v], pool = pool[:0:n], pool[n:]
	}
	for from, targets := range successors {
		for _, to := range targets {
			predecessors[to] = append(predecessors[to], from)
		}
	}
	return predecessors
}
