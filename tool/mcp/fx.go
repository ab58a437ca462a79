package mcp

import (
	"context"
	"fmt"
	"sync/atomic"

	"go.uber.org/fx"
)

// Module provides a *[Client] under the tag name:"<cfg.Name>". It connects while the application
// is built, since agents need its tools then, so a fault comes from fx.New. It is closed on stop,
// after all that depends on it, and also if the application cannot be built.
func Module(cfg Config) fx.Option {
	tag, undo := fmt.Sprintf("name:%q", cfg.Name), &closeOnError{}
	return fx.Module("mcp",
		fx.Provide(fx.Annotate(func(lifecycle fx.Lifecycle) (*Client, error) {
			client, err := Connect(context.Background(), cfg)
			if err != nil {
				return nil, err
			}
			undo.latest.Store(client)
			lifecycle.Append(fx.Hook{
				OnStart: func(context.Context) error { undo.latest.CompareAndSwap(client, nil); return nil },
				OnStop:  func(context.Context) error { return client.Close() },
			})
			return client, nil
		}, fx.ResultTags(tag))),
		fx.Invoke(fx.Annotate(func(*Client) {}, fx.ParamTags(tag))),
		fx.ErrorHook(undo),
	)
}

// closeOnError is for an application that never starts, and so runs no stop hook.
type closeOnError struct{ latest atomic.Pointer[Client] }

func (c *closeOnError) HandleError(error) {
	if client := c.latest.Swap(nil); client != nil {
		_ = client.Close()
	}
}
