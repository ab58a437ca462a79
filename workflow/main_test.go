package workflow_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/guardrail"
	"github.com/agentmesh/agentmesh/mesh"
	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/run/sqlstore"
	"github.com/agentmesh/agentmesh/tool"
	"github.com/agentmesh/agentmesh/workflow"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type outputs = map[string]string

var errBroken = errors.New("broken")

type Verdict struct {
	Score  int    `json:"score"`
	Remark string `json:"remark,omitempty"`
}

type note struct {
	Text  string `json:"text"`
	Times int    `json:"times,omitempty"`
}

// lab is a host that notes what is asked of it. Its model says what it was told.
type lab struct {
	workflow.Host
	mu       sync.Mutex
	requests []model.Request
	notes    []note
}

func newLab() *lab {
	l := &lab{}
	l.Host = workflow.Host{
		Chat: model.ChatFunc(func(_ context.Context, req model.Request) (model.Response, error) {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.requests = append(l.requests, req)
			return model.Response{Message: model.Assistant(req.Messages[len(req.Messages)-1].Text())}, nil
		}),
		Models: map[string]workflow.Model{"fast": {ID: "example/fast"}},
		Types:  map[string]*agent.Schema{"Verdict": agent.SchemaOf[Verdict]()},
		Errors: map[string]error{"broken": errBroken},
		Tools: []tool.Tool{
			tool.New("note", "", func(_ context.Context, n note) (string, error) {
				l.mu.Lock()
				defer l.mu.Unlock()
				l.notes = append(l.notes, n)
				return "noted", nil
			}),
			tool.New("fetch", "", func(context.Context, struct{}) (string, error) { return "page", nil }, tool.WithEffects(tool.Network)),
		},
		Guardrails: []guardrail.Guardrail{guardrail.New("calm", func(_ context.Context, output string) error {
			if strings.Contains(output, "!") {
				return guardrail.Reject("calm down")
			}
			return nil
		})},
		Nodes: map[string]workflow.Node{
			"fail": workflow.NewNode(func(context.Context, workflow.Call) (string, error) { return "", errBroken }),
			"echo": workflow.NewNode(func(_ context.Context, c workflow.Call) (string, error) { return c.Task, nil }),
			"measure": workflow.NewNode(func(_ context.Context, c workflow.Call) (Verdict, error) {
				if c.Task == "bad" {
					return Verdict{}, errBroken
				}
				return Verdict{Score: len(c.Task)}, nil
			}),
		},
	}
	return l
}

// file puts a name before what follows "agents:".
func file(agents string) string { return "name: test\nagents:" + agents }

func compile(t testing.TB, host workflow.Host, text string) *mesh.Pipeline[workflow.State] {
	t.Helper()
	w, err := workflow.Load([]byte(text), host)
	require.NoError(t, err)
	p, err := w.Compile()
	require.NoError(t, err)
	return p
}

func (l *lab) run(t *testing.T, agents, input string) (mesh.Result[workflow.State], error) {
	t.Helper()
	return compile(t, l.Host, file(agents)).Run(t.Context(), workflow.State{Input: input})
}

func (l *lab) outputs(t *testing.T, agents, input string) outputs {
	t.Helper()
	res, err := l.run(t, agents, input)
	require.NoError(t, err)
	require.Empty(t, res.State.Loops)
	return res.State.Outputs
}

// faults returns those of a load that must have failed.
func faults(t *testing.T, _ *workflow.Workflow, err error) (lines []string) {
	t.Helper()
	var failed *workflow.LoadError
	require.ErrorAs(t, err, &failed)
	for _, f := range failed.Faults {
		lines = append(lines, fmt.Sprint(f))
	}
	return lines
}

func openStore(t testing.TB) run.Store {
	t.Helper()
	store, err := sqlstore.Open(context.Background(), filepath.Join(t.TempDir(), "runs.db"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store
}
