package openrouter_test

import (
	"context"
	"fmt"
	"log"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func ExampleClient_ChatBatcher() {
	srv := openroutertest.NewServer()
	defer srv.Close()
	srv.Script(openroutertest.Say("Paris"), openroutertest.Say("Rome"))
	srv.ScriptJobs(openroutertest.Job{Missing: []int{1}})
	ctx, client := context.Background(), srv.Client()

	batch, err := model.Await(client.ChatBatcher(), model.Polling{}).Do(ctx, []model.Request{
		{Messages: []model.Message{model.User("The capital of France?")}},
		{Messages: []model.Message{model.User("The capital of Italy?")}},
	})
	for i, item := range batch.Items {
		fmt.Printf("%d %q %v\n", i, item.Result.Message.Text(), item.Err)
	}
	fmt.Println(batch.Usage, err)
	// Output:
	// 0 "Paris" <nil>
	// 1 "" openrouter: bad response: the batch has no result for this request
	// $0.0000045 for 2 calls and 15 tokens <nil>
}

func ExampleClient_VideoMaker_fanOut() {
	srv := openroutertest.NewServer()
	defer srv.Close()
	ctx, client := context.Background(), srv.Client()
	shots := []model.VideoRequest{{Model: "google/veo-3.1-lite", Prompt: "Dawn"}, {Model: "google/veo-3.1-lite", Prompt: "Dusk"}}

	videos := model.Await(client.VideoMaker(), model.Polling{})
	batch, err := model.FanOut(videos, 2).Do(ctx, shots)
	if err != nil {
		log.Print(err)
	}
	fmt.Println(len(batch.Items), batch.Err(), batch.Usage.Cost)
	// Output: 2 <nil> 0.4
}
