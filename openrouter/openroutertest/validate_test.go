package openroutertest_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
	"github.com/agentmesh/agentmesh/openrouter"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

const (
	user    = `{"role":"user","content":"hi"}`
	callA   = `{"id":"a","type":"function","function":{"name":"f","arguments":"{}"}}`
	callB   = `{"id":"b","type":"function","function":{"name":"f","arguments":"{}"}}`
	resultA = `{"role":"tool","tool_call_id":"a","content":""}`
	resultB = `{"role":"tool","tool_call_id":"b","content":"ok"}`
	toolF   = `{"type":"function","function":{"name":"f"}}`
)

func messages(each ...string) string { return `"messages":[` + strings.Join(each, ",") + `]` }

func calls(each ...string) string {
	return `{"role":"assistant","content":null,"tool_calls":[` + strings.Join(each, ",") + `]}`
}

func strict(schema string) string {
	return hi + `,"response_format":{"type":"json_schema","json_schema":{"name":"a","strict":true,"schema":` + schema + `}}`
}

func closedAround(property string) string {
	return `{"type":"object","additionalProperties":false,"required":["p"],"properties":{"p":` + property + `}}`
}

func errorMessage(t *testing.T, resp response) string {
	t.Helper()
	var body struct{ Error struct{ Message string } }
	require.NoError(t, json.Unmarshal([]byte(resp.body), &body))
	return body.Error.Message
}

func TestRefusals(t *testing.T) {
	for _, tc := range []struct {
		fields string
		status int
		want   string
	}{
		{`"messages":`, 400, "invalid character"},
		{messages(), 400, "at least one message"},
		{messages(`{"role":"robot","content":"hi"}`), 400, `unknown role "robot"`},
		{messages(`{"role":"system","content":[{"type":"image_url"}]}`), 400, `part of type "image_url"`},
		{messages(`{"role":"user","content":[{"type":"smell"}]}`), 400, `part of type "smell"`},
		{messages(user, calls(callA, callB), resultA), 400, "these have none: b"},
		{messages(user, calls(callA), user, resultA), 400, "these have none: a"},
		{messages(user, resultA), 400, `"a" answers no open call`},
		{messages(user, calls(callA), resultA, resultA), 400, `messages[3]: tool_call_id "a"`},
		{messages(user, calls(callA, callA), resultA, resultA), 400, "empty or repeated"},
		{messages(user, calls(callA), `{"role":"tool","tool_call_id":"a"}`), 400, "a tool message requires content"},
		{messages(user, calls(callA), `{"role":"tool","tool_call_id":"a","content":null}`), 400, "requires content"},
		{hi + `,"tools":[{"type":"function","function":{"name":"fs.read"}}]`, 400, `"fs.read" does not match`},
		{hi + `,"tools":[` + toolF + `,` + toolF + `]`, 400, `"f" is repeated`},
		{hi + `,"tools":[{"type":"fn"}]`, 400, `unknown type "fn"`},
		{hi + `,"tool_choice":` + toolF, 400, `"f" is not among the tools`},
		{hi + `,"provider":{"allow_fallback":false}`, 400, `unknown field "allow_fallback"`},
		{hi + `,"provider":{"ZDR":true}`, 400, `unknown field "ZDR"`},
		{hi + `,"provider":{"data_collection":"no"}`, 400, `data_collection is "no"`},
		{hi + `,"provider":{"max_price":{"prompt":"0.24"}}`, 404, "max price"},
		{hi + `,"provider":{"max_price":{"completion":1.99}}`, 404, "max price"},
		{hi + `,"provider":{"only":["groq"]}`, 404, `served by ["OpenAI" "Azure"]`},
		{hi + `,"provider":{"order":["groq"],"allow_fallbacks":false}`, 404, "No allowed providers"},
		{hi + `,"models":["a/1","a/2","a/3","a/4"]`, 400, "3 items or fewer"},
		{hi + `,"model":"openai/gpt-5-mimi"`, 400, `not a valid model ID; did you mean "openai/gpt-5-mini"?`},
		{hi + `,"model":"openai/gpt-5-mini:free"`, 400, "not a valid model ID"},
		{hi + `,"model":"example/expired"`, 404, "No endpoints found"},
		{hi + `,"model":"example/no-tools","tools":[` + toolF + `]`, 404, "tool use"},
		{hi + `,"model":"example/small","max_tokens":16384`, 400, "maximum context length is 16384"},
		{hi + `,"max_tokens":-1`, 400, "negative"},
		{hi + `,"session_id":"` + strings.Repeat("s", 257) + `"`, 400, "session_id"},
		{hi + `,"reasoning":{"effort":"low","max_tokens":2000}`, 400, "only one of"},
		{hi + `,"response_format":{"type":"json_schema","json_schema":{"schema":{}}}`, 400, `the name ""`},
		{strict(`{"type":"array"}`), 400, "at its root"},
		{strict(`{"type":"object"}`), 400, "at #, additionalProperties"},
		{strict(closedAround(`{"items":{"type":["object","null"],"additionalProperties":{}}}`)), 400, "at #/properties/p/items, additionalProperties"},
		{strict(closedAround(`{"anyOf":[{"additionalProperties":false,"properties":{"q":{}}}]}`)), 400, `at #/properties/p/anyOf/0, required must include every property, but lacks "q"`},
		{hi + `,"tools":[{"type":"function","function":{"name":"f","strict":true,"parameters":{"type":"object"}}}]`, 400, `schema for function "f"`},
	} {
		t.Run(tc.want, func(t *testing.T) {
			srv := openroutertest.Start(t)
			srv.Script(openroutertest.Say("kept"))
			resp := post(t, srv, tc.fields)
			require.Equal(t, tc.status, resp.status, resp.body)
			require.Contains(t, errorMessage(t, resp), tc.want)
			require.Equal(t, "{"+tc.fields+"}", string(srv.Requests()[0].Body))
			require.Equal(t, model.Usage{ModelCalls: 1}, srv.Billed())
			require.Contains(t, post(t, srv, hi).body, "kept", "a refused request takes no reply")
		})
	}
}

func TestAccepted(t *testing.T) {
	srv := openroutertest.Start(t)
	srv.Handle(always(openroutertest.Say("ok")))
	for _, fields := range []string{
		messages(user, calls(callA, callB), resultB, resultA, calls(callA), resultA),
		hi + `,"provider":null,"tool_choice":"auto","next_years_field":1`,
		hi + `,"provider":{"max_price":{"prompt":"0.25","completion":2},"sort":{"by":"price"},"zdr":true}`,
		hi + `,"tools":[` + toolF + `,{"type":"openrouter:web_search"}],"tool_choice":` + toolF,
		strict(closedAround(closedAround(`{"type":["string","null"]}`))),
	} {
		resp := post(t, srv, fields)
		require.Equal(t, http.StatusOK, resp.status, resp.body)
	}
}

func TestWrongKey(t *testing.T) {
	srv := openroutertest.Start(t)
	client := newClient(t, srv, func(c *openrouter.Config) { c.APIKey = "another-key" })
	_, err := client.Complete(t.Context(), ask("hi"))
	require.ErrorIs(t, err, model.ErrAuthentication)
	_, err = client.Key(t.Context())
	require.ErrorIs(t, err, model.ErrAuthentication)
	_, err = client.Generation(t.Context(), "gen-1")
	require.ErrorIs(t, err, model.ErrAuthentication)
	require.Len(t, srv.Requests(), 1)
}
