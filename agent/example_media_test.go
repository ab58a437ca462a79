package agent_test

import (
	"context"
	"fmt"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/tool"
)

func Example_media() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Script(openroutertest.Reply{Images: []model.Media{{MIME: "image/png", Data: []byte("a picture")}}})
	ctx, chat := context.Background(), srv.Client()

	painter, err := agent.New(chat, agent.Config{
		Role: "Painter", Model: "example/omni",
		Options: model.Options{Image: &model.ImageOutput{AspectRatio: "16:9"}},
	})
	if err != nil {
		panic(err)
	}
	sketch := model.Image{URL: "https://example.com/sketch.png"}
	res, err := painter.Run(ctx, agent.Task{Description: "Paint this in oils.", Attachments: []model.Part{sketch}})
	for _, part := range res.Media {
		picture, _ := model.MediaOf(part)
		fmt.Println(picture.MIME, len(picture.Data))
	}
	fmt.Println(err)
	// Output:
	// image/png 9
	// <nil>
}

func Example_textTool() {
	srv := openroutertest.NewServer() // a local stand-in for OpenRouter
	defer srv.Close()
	srv.Script(openroutertest.Call("sql", tool.TextCall(`SELECT "name" FROM users`).Arguments), openroutertest.Say("Ada"))

	sql := tool.Text("sql", "Runs one SQL query.", func(_ context.Context, query string) ([]string, error) {
		fmt.Println(query)
		return []string{"Ada"}, nil
	})
	analyst, err := agent.New(srv.Client(), agent.Config{Tools: []tool.Tool{sql}})
	if err != nil {
		panic(err)
	}
	res, err := analyst.Run(context.Background(), agent.Task{Description: "Who uses it?"})
	fmt.Println(res.Output, err)
	// Output:
	// SELECT "name" FROM users
	// Ada <nil>
}
