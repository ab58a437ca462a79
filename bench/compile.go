package main

import "context"

// compile declares and compiles a chain. Running it is not part of the work, so
// the setup checks once that a chain built in this way gives the right result.
type compile struct{ chain chain }

func (c compile) entries() []entry { return []entry{{"agentmesh", c.agentmesh}, {"eino", c.eino}} }

func (c compile) agentmesh(ctx context.Context) (operation, error) {
	names := c.chain.names()
	return func(context.Context) error {
		_, err := meshChain(names)
		return err
	}, runOnce(ctx, c.chain.agentmesh)
}

func (c compile) eino(ctx context.Context) (operation, error) {
	names := c.chain.names()
	return func(ctx context.Context) error {
		_, err := einoChain(ctx, names)
		return err
	}, runOnce(ctx, c.chain.eino)
}

func runOnce(ctx context.Context, setup func(context.Context) (operation, error)) error {
	op, err := setup(ctx)
	if err != nil {
		return err
	}
	return op(ctx)
}
