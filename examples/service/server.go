package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"go.uber.org/fx"
	"go.uber.org/zap"
)

// Server serves the handler. Listed after [App] it stops first, so the requests
// in progress finish while all that they need is still there.
var Server = fx.Options(fx.Provide(newServer), fx.Invoke(func(*http.Server) {}))

func newServer(lc fx.Lifecycle, shutdowner fx.Shutdowner, settings Settings, handler *Handler, log *zap.Logger) *http.Server {
	// A request spends money and nobody is asked who they are, so neither another
	// machine nor another site's page in a browser may post one.
	server := &http.Server{
		Addr:        fmt.Sprintf("127.0.0.1:%d", settings.Port),
		Handler:     http.NewCrossOriginProtection().Handler(handler),
		ReadTimeout: 10 * time.Second,
		ErrorLog:    zap.NewStdLog(log),
	}
	lc.Append(fx.Hook{
		OnStart: func(ctx context.Context) error {
			listener, err := new(net.ListenConfig).Listen(ctx, "tcp", server.Addr)
			if err != nil {
				return err
			}
			server.Addr = listener.Addr().String()
			log.Info("listening", zap.String("url", "http://"+server.Addr))
			go func() {
				if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
					log.Error("the server failed", zap.Error(err))
					_ = shutdowner.Shutdown(fx.ExitCode(1))
				}
			}()
			return nil
		},
		OnStop: server.Shutdown,
	})
	return server
}
