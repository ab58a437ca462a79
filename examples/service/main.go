// Service serves a research pipeline over HTTP, on loopback.
//
//	go run ./examples/service [-port 8080] [-folder docs]
//	curl localhost:8080/research -d '{"topic": "How are models priced?"}'
//	curl localhost:8080/models
//
// With OPENROUTER_API_KEY set it uses OpenRouter, which is sent the passages
// that the search finds. Without, it uses a local stand-in. Ctrl-C lets the
// requests in progress finish.
package main

import (
	"flag"
	"os"
	"time"

	"go.uber.org/fx"
	"go.uber.org/fx/fxevent"
	"go.uber.org/zap"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/examples/internal/standin"
)

// Settings are what the command line says.
type Settings struct {
	Port   int
	Folder string
}

func main() {
	var settings Settings
	flag.IntVar(&settings.Port, "port", 8080, "the port to listen on, or 0 for any")
	flag.StringVar(&settings.Folder, "folder", "docs", "the folder to search")
	flag.Parse()

	cfg, stop := demo.Config(os.Stderr, standin.Reply)
	defer stop()
	fx.New(
		App(cfg),
		Server,
		fx.Supply(settings),
		fx.Provide(func() (*zap.Logger, error) { return zap.NewProduction(zap.AddStacktrace(zap.PanicLevel)) }),
		fx.WithLogger(func(log *zap.Logger) fxevent.Logger {
			events := &fxevent.ZapLogger{Logger: log}
			events.UseLogLevel(zap.DebugLevel)
			return events
		}),
		fx.StopTimeout(runTimeout+time.Minute),
	).Run()
}
