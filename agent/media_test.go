package agent_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/harness"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

var (
	png      = model.Media{MIME: "image/png", Data: []byte("png")}
	pictures = []model.Part{model.Image{Media: png}}
	painting = agent.Config{Name: "painter", Model: "example/omni", Options: model.Options{Image: &model.ImageOutput{}}}
)

func TestADelegatesPictureReachesItsCaller(t *testing.T) {
	modes(t, func(t *testing.T, do func(*agent.Agent, agent.Task) (agent.Result, error)) {
		srv := openroutertest.Start(t)
		drawn := openroutertest.Reply{Images: []model.Media{png}}
		srv.Script(drawn, openroutertest.Call("delegate_to_painter", `{"task":"Draw."}`), drawn, openroutertest.Say("Fine."))
		painter := build(t, srv.Client(), painting)
		res, err := do(painter, work)
		require.NoError(t, err)
		require.Empty(t, res.Output)
		require.Equal(t, pictures, res.Media)

		res, err = do(build(t, srv.Client(), agent.Config{Delegates: []*agent.Agent{painter}}), work)
		require.NoError(t, err)
		require.Equal(t, pictures, srv.Requests()[3].ToolResults()[0].Media)
		require.Empty(t, res.Media)
	})
}

func TestAFinalToolsMediaIsTheAnswers(t *testing.T) {
	res, err := build(t, replies(call("chart")), with(returns("chart", tool.Result{Media: pictures, Final: true}, nil))).Run(t.Context(), work)
	require.NoError(t, err)
	require.Equal(t, pictures, res.Media)
}

func TestMediaOfAnAnswerThatIsCutShortStaysInTheMessages(t *testing.T) {
	chat := replies(model.Assistant("", pictures...))
	chat.finish = model.FinishLength
	res, err := build(t, chat, agent.Config{}).Run(t.Context(), work)
	require.ErrorAs(t, err, new(*agent.IncompleteError))
	require.Empty(t, res.Media)
	require.Equal(t, pictures, res.Messages[1].Media())
}

func TestSpeechPassesTheGuardrails(t *testing.T) {
	spoken := func(words string) model.Message {
		return model.Assistant("", model.Audio{MIME: "audio/pcm", Data: []byte(words), Transcript: words})
	}
	var shown []model.Part
	var res agent.Result
	task := agent.Task{Description: "x", Guardrails: []guardrail.Guardrail{guardrail.Length(5, 0)}, MaxRetries: 1}
	for e, err := range build(t, replies(spoken("No"), spoken("Gladly")), agent.Config{}).Stream(t.Context(), task) {
		require.NoError(t, err)
		if res, _ = agent.ResultOf(e); e.Kind == run.MediaDelta {
			shown = append(shown, e.Media)
		}
	}
	require.Equal(t, append(spoken("No").Parts, spoken("Gladly").Parts...), shown)
	require.Equal(t, "Gladly", res.Output)
	require.Equal(t, spoken("Gladly").Parts, res.Media)
}

func TestMediaOutputIsRefusedUnderACap(t *testing.T) {
	srv := openroutertest.Start(t)
	for _, budget := range []harness.Budget{{MaxCost: model.MustUSD("100")}, {MaxTokens: 1e6}} {
		_, err := build(t, srv.Client(), painting).Run(harness.WithBudget(t.Context(), budget), work)
		require.ErrorContains(t, err, "asks for images or sound")
	}
	require.Empty(t, srv.Requests())
}

func TestCheapestChoosesAModelThatCanDraw(t *testing.T) {
	srv, cfg := openroutertest.Start(t), painting
	srv.Script(openroutertest.Reply{Images: []model.Media{png}})
	cfg.Model, cfg.Routers = "", []agent.Router{agent.Cheapest(catalog.Query{})}
	a := build(t, srv.Client(), cfg)
	require.NoError(t, a.Preflight(t.Context(), work))
	_, err := a.Run(t.Context(), work)
	require.NoError(t, err)
	require.Equal(t, "example/omni", srv.Requests()[0].Model)
}

func TestPreflightNamesEachAgentAndWhatItsModelLacks(t *testing.T) {
	srv := openroutertest.Start(t)
	aide := build(t, srv.Client(), agent.Config{Name: "aide", CanGiveUp: true, Options: model.Options{Fallbacks: []string{"example/no-tools"}}})
	lead := build(t, srv.Client(), agent.Config{Name: "lead", Model: "example/small", Delegates: []*agent.Agent{aide, build(t, srv.Client(), painting)}})
	err := lead.Preflight(t.Context(), agent.Task{Attachments: []model.Part{model.Video{Media: png}}})
	require.ErrorIs(t, err, model.ErrUnsupported)
	require.EqualError(t, err, `agent "lead": not supported: the model "example/small" cannot read image, nor read video
agent "aide": not supported: the model "example/no-tools" cannot honour tools`)
	require.Empty(t, srv.Requests())
}

func TestCapabilitiesOfAChatThatDeclaresNone(t *testing.T) {
	a := build(t, replies(), agent.Config{Model: "a/b"})
	_, err := a.Capabilities(t.Context())
	require.ErrorContains(t, err, "what a/b can do is unknown")
	can, err := a.Capabilities(catalog.NewContext(t.Context(), catalog.Static(catalog.Model{ID: "a/b", Outputs: []model.Modality{"image"}})))
	require.NoError(t, err)
	require.Equal(t, []model.Modality{"image"}, can.Outputs)
}
