package fxmodule_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/catalog"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

func TestCheckModels(t *testing.T) {
	srv := openroutertest.Start(t)
	start := func(chat model.Chat, modelID string, check ...fx.Option) error {
		a := fx.New(app, fxmodule.ReplaceModel(chat), fx.Options(check...), fxmodule.Agent(func(chat model.Chat) (editor, error) {
			e, err := agent.New(chat, agent.Config{Role: "Editor", Model: modelID, CanGiveUp: true})
			return editor{e}, err
		}))
		if err := a.Start(t.Context()); err != nil {
			return err
		}
		return a.Stop(t.Context())
	}
	err := start(srv.Client(), "example/no-tools", fxmodule.CheckModels())
	require.ErrorIs(t, err, model.ErrUnsupported)
	require.Regexp(t, `check_test.go:\d+: agent "Editor": .*"example/no-tools" cannot honour tools`, err.Error())
	require.ErrorIs(t, start(srv.Client(), "example/smal", fxmodule.CheckModels()), catalog.ErrNotFound)

	require.NoError(t, start(srv.Client(), "example/small", fxmodule.CheckModels()))
	require.NoError(t, start(srv.Client(), "example/no-tools"))
	require.NoError(t, start(echo, "example/no-tools", fxmodule.CheckModels()))
	require.Empty(t, srv.Requests())
}
