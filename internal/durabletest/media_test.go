package durabletest_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

func photoFile(t *testing.T) (photo model.Media, remove func()) {
	path := filepath.Join(t.TempDir(), "photo.png")
	require.NoError(t, os.WriteFile(path, []byte("photo"), 0o600))
	return model.Media{MIME: "image/png", Opener: model.FileOpener(path)}, func() { require.NoError(t, os.Remove(path)) }
}

func TestOpenersInAForkedStateAndAToolsResultOutliveTheirFiles(t *testing.T) {
	type studio struct {
		Photo model.Media
		Made  model.Parts `json:",omitempty"`
	}
	store, srv := begin(t), openroutertest.Start(t)
	srv.Script(openroutertest.Call("shoot", ""), openroutertest.Reply{Audio: []byte("pcm"), Transcript: "Nice.", Images: []model.Media{{URL: "https://example.com/x"}}})
	photo, removePhoto := photoFile(t)
	shot, removeShot := photoFile(t)
	critic := newAgent(t, srv.Client(), agent.Config{
		Model: "example/omni", Options: model.Options{Audio: &model.AudioOutput{}},
		Tools: []tool.Tool{tool.New("shoot", "", func(context.Context, struct{}) (tool.Result, error) {
			return tool.Result{Media: []model.Part{model.Image{Media: shot}}}, nil
		})},
	})
	var first []model.Part
	g, interrupt := mesh.NewGraph[studio](), cutOff()
	g.AddFunc("look", func(ctx context.Context, s studio) (studio, error) {
		res, err := critic.Run(ctx, agent.Task{Attachments: []model.Part{model.Image{Media: s.Photo}}})
		if s.Made = res.Media; err != nil {
			return s, err
		}
		if first == nil {
			first = res.Media
		}
		return s, interrupt(ctx)
	})
	g.AddFunc("idle", func(_ context.Context, s studio) (studio, error) { return s, nil })
	g.AddFork(mesh.Start, "look", "idle")
	g.AddEdge("look", mesh.End)
	g.AddEdge("idle", mesh.End)
	p := compile(t, store, g)
	_, err := p.Run(t.Context(), studio{Photo: photo}, mesh.WithRunID("r"))
	require.ErrorIs(t, err, run.ErrSuspended)

	removePhoto()
	removeShot()
	var shown []model.Part
	var res mesh.Result[studio]
	for e, err := range p.ResumeStream(t.Context(), "r") {
		require.NoError(t, err)
		if res, _ = mesh.ResultOf[studio](e); e.Kind == run.MediaDelta {
			shown = append(shown, e.Media)
		}
	}
	require.Len(t, first, 2)
	require.Equal(t, first, shown)
	require.Equal(t, model.Parts(first), res.State.Made)
	require.Len(t, srv.Requests(), 2)
}

func TestAStoredConversationKeepsAnOpenersContent(t *testing.T) {
	srv := echo(t)
	photo, remove := photoFile(t)
	a, talk := newAgent(t, srv.Client(), agent.Config{}), agent.Conversation{Store: begin(t), ID: "c"}
	_, err := a.Run(t.Context(), agent.Task{Description: "Look.", Attachments: []model.Part{model.Image{Media: photo}}, Conversation: talk})
	require.NoError(t, err)
	remove()
	_, err = a.Run(t.Context(), agent.Task{Description: "Again.", Conversation: talk})
	require.NoError(t, err)
	require.Equal(t, []model.Part{model.Image{MIME: "image/png", Data: []byte("photo")}}, srv.Requests()[1].Messages[0].Media())
}

func TestACallThatCannotBeDigestedIsNotPaidFor(t *testing.T) {
	srv, flaky := echo(t), firstTime(errBoom)
	photo := model.Image{MIME: "image/png", Opener: model.NewOpener(func(ctx context.Context) (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader("photo")), flaky(ctx)
	})}
	start(t.Context(), t, compile(t, begin(t), chain(do(func(ctx context.Context) error {
		_, err := srv.Client().Complete(ctx, model.Request{Messages: []model.Message{model.User("Look.", photo)}})
		return err
	}))), errBoom)
	require.Empty(t, srv.Requests())
}

func TestFreeTextIsExactThroughPolicyApprovalAndTheJournal(t *testing.T) {
	const text = "  DELETE FROM \"<users>\"\r\n\t-- \\n 😀\n"
	store, srv, touched, ran := begin(t), openroutertest.Start(t), new(tally), new(tally)
	srv.Script(openroutertest.Call("sql", tool.TextCall(text).Arguments), openroutertest.Say("done"))
	sql := tool.Text("sql", "", func(_ context.Context, query string) (string, error) { ran.add(query); return "", nil },
		tool.WithEffects(tool.Write),
		tool.Touches(func(_ context.Context, query string) ([]string, error) { touched.add(query); return nil, nil }))
	p := compile(t, store, chain(work(newAgent(t, srv.Client(), agent.Config{Tools: []tool.Tool{sql}}), "go")))
	start(harness.WithPolicy(t.Context(), approveWrites), t, p, run.ErrPaused)

	pause := openPauses(t, store, 1)[0]
	shown, err := tool.TextOf(pause.Arguments)
	require.NoError(t, err)
	require.Equal(t, text, shown)
	decide(t, store, pause, approved)
	resume(t, p, nil)
	require.Equal(t, []string{text}, ran.all())
	require.Equal(t, text, touched.all()[0])
	require.Len(t, srv.Requests(), 2)
}
