// Minimal is the smallest agent: one tool, one task, and what it cost.
//
//	go run ./examples/minimal
//
// With OPENROUTER_API_KEY set it uses OpenRouter. Without, it uses a local
// stand-in.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/tool"
)

type day struct {
	Date string `json:"date" jsonschema_description:"The date, as YYYY-MM-DD"`
}

func weekday(_ context.Context, d day) (string, error) {
	date, err := time.Parse(time.DateOnly, d.Date)
	return date.Weekday().String(), err
}

func ask(ctx context.Context, out io.Writer, question string) error {
	cfg, stop := demo.Config(out, standIn)
	defer stop()
	client, err := openrouter.New(cfg)
	if err != nil {
		return err
	}
	defer client.Close()

	assistant, err := agent.New(client, agent.Config{
		Tools: []tool.Tool{tool.New("weekday", "Tells the day of the week of a date.", weekday)},
	})
	if err != nil {
		return err
	}
	res, err := assistant.Run(ctx, agent.Task{Description: question})
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "%s\n%s\n", demo.Clean(res.Output), res.Usage)
	return nil
}

func main() {
	if err := ask(context.Background(), os.Stdout, "What day of the week was 2009-11-10?"); err != nil {
		fmt.Fprintln(os.Stderr, "minimal:", demo.Clean(err.Error()))
		os.Exit(1)
	}
}
