package tool_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/tool"
)

type query struct {
	Text  string `json:"text"`
	Limit int    `json:"limit,omitempty" jsonschema:"maximum=5"`
}

var echo = tool.New("echo", "", func(_ context.Context, q query) (query, error) { return q, nil })

func returning[Out any](out Out) tool.Tool {
	return tool.New("t", "", func(context.Context, struct{}) (Out, error) { return out, nil })
}

func TestArgumentsAreValidated(t *testing.T) {
	res, err := echo.Call(t.Context(), tool.Call{Arguments: `{"text":"<a>"}`})
	require.NoError(t, err)
	require.Equal(t, `{"text":"<a>"}`, res.Text)
	for arguments, reason := range map[string]string{
		``: "missing property 'text'", `{"text":1}`: "at /text", `{"text":"","limit":6}`: "at /limit",
		`{"text":"","x":1}`: "'x' not allowed", `{"text":`: "not valid JSON",
	} {
		_, err := echo.Call(t.Context(), tool.Call{Arguments: arguments})
		require.ErrorContains(t, err, reason)
	}
}

func TestRewrittenArgumentsAreValidatedAgain(t *testing.T) {
	call, err := echo.Spec().Parameters.Check(tool.Call{Arguments: `{"text":"a"}`})
	require.NoError(t, err)
	call.Arguments = `{"text":"a","limit":9}`
	_, err = echo.Call(t.Context(), call)
	require.ErrorContains(t, err, "at /limit")
}

func TestResults(t *testing.T) {
	final := tool.Result{Text: "done", Final: true}
	for made, want := range map[tool.Tool]tool.Result{
		returning(`"a"`): {Text: `"a"`}, returning(""): {}, returning([]int{1}): {Text: "[1]"},
		returning(final): final, returning(&final): final, returning[*tool.Result](nil): {},
	} {
		for _, none := range []string{"", " ", "null", "{}"} {
			got, err := made.Call(t.Context(), tool.Call{Arguments: none})
			require.NoError(t, err)
			require.Equal(t, want, got)
		}
	}
	_, err := returning(make(chan int)).Call(t.Context(), tool.Call{})
	require.ErrorIs(t, err, tool.ErrAborted)
	require.ErrorIs(t, tool.Abort(nil), tool.ErrAborted)
}

func raw(schema string) tool.Tool {
	return tool.Raw("raw", "", []byte(schema), func(_ context.Context, in json.RawMessage) (string, error) { return string(in), nil })
}

func TestRaw(t *testing.T) {
	made := raw("\uFEFF" + `{"type": "object", "required": ["n"]}`)
	require.Equal(t, `{"type":"object","required":["n"]}`, string(made.Spec().Parameters.JSON()))
	res, err := made.Call(t.Context(), tool.Call{Arguments: `{"n": 1.50}`})
	require.NoError(t, err)
	require.Equal(t, `{"n": 1.50}`, res.Text)
	_, err = made.Call(t.Context(), tool.Call{})
	require.ErrorContains(t, err, "missing property 'n'")
}

func TestFaultySpecs(t *testing.T) {
	file := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(file, []byte(`{}`), 0o600))
	for reason, spec := range map[string]tool.Spec{
		"1 to 64":         {Name: "web search"},
		"SchemaOf":        {Name: "t", Parameters: &tool.Schema{}},
		"chan int":        {Name: "t", Parameters: tool.SchemaOf[struct{ C chan int }]()},
		"function is nil": tool.New[query, string]("t", "", nil).Spec(),
		"not JSON":        raw(`{`).Spec(),
		`"object"`:        raw(`{"type":"array"}`).Spec(),
		"is invalid":      raw(`{"type":"object","$ref":"file://` + filepath.ToSlash(file) + `"}`).Spec(),
	} {
		require.ErrorContains(t, spec.Validate(), reason)
	}
	require.NoError(t, tool.Spec{Name: "a-B_1"}.Validate())
}
