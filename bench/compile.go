package main

import "context"

// compile declares and compiles a chain. Running it is not part of the work, so
// the setup checks once that a chain built in this way gives the right result.
type compile struct{ chain chain }

func (c compile) entries() []entry { return []entry{{"agentmesh", c.agentmesh}, {"eino", c.eino}} }

func compileChain(f *fixture, nodes int) (operation, error) {
	return compile{chain{nodes}}.agentmesh(f)
}

func (c compile) agentmesh(f *fixture) (operation, error) {
	names := c.chain.names()
	return func(context.Context) error {
		_, err := meshChain(names)
		return err
	}, runOnce(f, c.chain.agentmesh)
}

func (c compile) eino(f *fixture) (operation, error) {
	names := c.chain.names()
	return func(ctx context.Context) error {
		_, err := einoChain(ctx, names)
		return err
	}, runOnce(f, c.chain.eino)
}

func runOnce(f *fixture, setup func(*fixture) (operation, error)) error {
	op, err := setup(f)
	if err != nil {
		return err
	}
	return op(f.ctx)
}
