// Service serves a research pipeline over HTTP, on loopback.
//
//	go run ./examples/service [-port 8080] [-folder docs]
//	curl localhost:8080/research -d '{"topic": "How are models priced?"}'
//	curl localhost:8080/models
//
// With OPENROUTER_API_KEY set it uses OpenRouter, which is sent the passages
// that the search finds. Without, it uses a local stand-in. Ctrl-C gives the
// requests in progress most of a minute to finish.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/examples/internal/standin"
)

const drainTimeout = time.Minute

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

	if err := serve(settings); err != nil {
		fmt.Fprintln(os.Stderr, "service:", demo.Clean(err.Error()))
		os.Exit(1)
	}
}

// serve runs the application until it gets a signal to stop.
func serve(settings Settings) error {
	log, err := zap.NewProduction(zap.WithCaller(false), zap.AddStacktrace(zap.PanicLevel))
	if err != nil {
		return err
	}
	cfg, stop := demo.Config(os.Stdout, standin.Reply)
	defer stop()

	app := fx.New(App(cfg), Server, fx.Supply(settings, log), fx.NopLogger)
	if err := app.Start(context.Background()); err != nil {
		return err
	}
	signal := <-app.Wait()
	log.Info("stopping")

	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	err = app.Stop(ctx)
	if err == nil && signal.ExitCode != 0 {
		err = errors.New("the server failed")
	}
	return err
}
