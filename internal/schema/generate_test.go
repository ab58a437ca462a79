package schema_test

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/invopop/jsonschema"
	"github.com/stretchr/testify/require"
)

type (
	tree struct {
		Name string `json:"name"`
		Kids []tree `json:"kids,omitempty"`
		Twin *tree  `json:"twin,omitempty" jsonschema:"description=Its twin"`
	}
	ping   struct{ Pong *pong }
	pong   struct{ Pings []ping }
	nested []nested
	Base   struct {
		ID    int `json:"id"`
		Title int `json:"title"`
	}
	Extra struct{ Note string }
	Chain struct {
		*Chain
		N int
	}
)

func object(properties string, required ...string) string {
	list, _ := json.Marshal(required)
	return strings.Replace(`{"type":"object","additionalProperties":false,"properties":{`+properties+`},"required":`+string(list)+`}`, `,"required":null`, "", 1)
}

func TestOptionalFieldsAreAbsentOrNull(t *testing.T) {
	type address struct {
		Zip string `json:"zip,omitempty" jsonschema:"enum=a"`
	}
	type person struct {
		Home address `json:"home"`
		Age  *int    `json:"age"`
	}
	const age = `"age":{"type":["integer","null"]},"home":`
	require.JSONEq(t, object(age+object(`"zip":{"type":"string","enum":["a"]}`), "home", "age"), string(of[person](t).JSON))
	require.JSONEq(t, object(age+object(`"zip":{"type":["string","null"],"enum":["a",null]}`, "zip"), "home", "age"), string(of[person](t).Strict))
	require.Zero(t, decode[person](t, `{"home":{"zip":null},"age":null}`))
	require.Zero(t, decode[person](t, `{"home":{},"age":null}`))
	refuses[person](t, `{"home":null,"age":1}`, "at /home")
}

func TestOnlyCyclesAreReferences(t *testing.T) {
	require.NotContains(t, string(of[struct{ A, B Base }](t).JSON), "$ref")
	require.Contains(t, string(of[tree](t).JSON), `"twin":{"anyOf":[{"$ref":"#/$defs/type1"}],"description":"Its twin"}`)
	require.Equal(t, "c", decode[tree](t, `{"name":"a","kids":[{"name":"b","twin":{"name":"c"}}]}`).Kids[0].Twin.Name)
	refuses[tree](t, `{"name":"a","kids":[{"name":"b","kids":[{}]}]}`, "at /kids/0/kids/0: missing property 'name'")
	require.Len(t, decode[ping](t, `{"Pong":{"Pings":[{"Pong":null}]}}`).Pong.Pings, 1)
	refuses[pong](t, `{"Pings":[{"Pong":{"Pings":[1]}}]}`, "at /Pings/0/Pong/Pings/0")
	require.Equal(t, nested{{}, {{}}}, decode[nested](t, `{"value":[[],[[]]]}`))
}

func TestNamesakesStayApart(t *testing.T) {
	type outer = tree
	type tree struct{ Next *tree }
	type both struct {
		A outer
		B tree
	}
	require.NotNil(t, decode[both](t, `{"A":{"name":"a"},"B":{"Next":{"Next":null}}}`).B.Next)
	refuses[both](t, `{"A":{"name":"a"},"B":{"Next":{"name":"a"}}}`, "missing property 'Next'")
}

func TestFieldsAreThoseOfEncodingJSON(t *testing.T) {
	type left struct{ Both int }
	type right struct{ Both int }
	type page struct {
		Heading string `json:"title"`
		Base
		*Extra
		left
		right
		Count  int    `json:"count,string"`
		Skip   func() `json:"-"`
		Secret string `jsonschema:"-"`
	}
	require.JSONEq(t, object(`"title":{"type":"string"},"id":{"type":"integer"},"Note":{"type":"string"},"count":{"type":"string"}`,
		"title", "id", "count"), string(of[page](t).JSON))
	require.Equal(t, page{Heading: "x", ID: 1, left: left{}, right: right{}, Count: 2}, decode[page](t, `{"title":"x","id":1,"count":"2"}`))
	refuses[page](t, `{"title":"x","id":1,"count":"2","Secret":"s"}`, "'Secret' not allowed")
	require.JSONEq(t, object(`"N":{"type":"integer"}`, "N"), string(of[Chain](t).JSON))
}

func TestOpenTypesHaveNoStrictForm(t *testing.T) {
	type open struct {
		Any  any
		ByID map[int]string
	}
	require.JSONEq(t, object(`"Any":{},"ByID":{"type":"object","additionalProperties":{"type":"string"},"propertyNames":{"pattern":"^-?[0-9]+$"}}`,
		"Any", "ByID"), string(of[open](t).JSON))
	require.Equal(t, open{[]any{true}, map[int]string{-1: "a"}}, decode[open](t, `{"Any":[true],"ByID":{"-1":"a"}}`))
	require.Nil(t, of[struct{ A any }](t).Strict)
	require.Nil(t, of[map[string]int](t).Strict)
	require.Nil(t, of[struct{ A json.RawMessage }](t).Strict)
}

func TestOtherRootsAreWrapped(t *testing.T) {
	require.JSONEq(t, object(`"value":{"type":"array","items":{"type":"string"}}`, "value"), string(of[[]string](t).Strict))
	value, own, err := of[[]string](t).Decode(`{"value": ["a"]}`)
	require.NoError(t, err)
	require.Equal(t, []string{"a"}, *value)
	require.Equal(t, `["a"]`, own)
	require.True(t, decode[bool](t, `{"value":true}`))
	require.Equal(t, map[string]int{"a": 1}, decode[map[string]int](t, `{"a":1}`))
	require.Equal(t, &Extra{"n"}, decode[*Extra](t, `{"Note":"n"}`))
	refuses[*Extra](t, `null`, "want object")
	refuses[[]*Extra](t, `{"value":[null]}`, "want object")
}

type withDefaults struct {
	Limit int `json:"limit,omitempty"`
}

func (w *withDefaults) UnmarshalJSON(data []byte) error {
	type plain withDefaults
	w.Limit = 10
	return json.Unmarshal(data, (*plain)(w))
}

type fromList struct{ Items []int }

func (l *fromList) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &l.Items) }

type color string

var colorSchema = &jsonschema.Schema{Type: "string", Description: "A color", Enum: []any{"red"}}

func (color) JSONSchema() *jsonschema.Schema { return colorSchema }

func TestTypesThatDecodeThemselves(t *testing.T) {
	type all struct {
		When  time.Time
		Data  []byte
		Addr  netip.Addr
		Level slog.Level
		Color color `jsonschema:"enum=blue"`
		List  fromList
	}
	require.JSONEq(t, object(`"When":{"type":"string","format":"date-time"},"Data":{"type":"string","contentEncoding":"base64"},
		"Addr":{"type":"string"},"Level":{"type":"string"},"Color":{"type":"string","description":"A color","enum":["red","blue"]},"List":{}`,
		"When", "Data", "Addr", "Level", "Color", "List"), string(of[all](t).JSON))
	require.Equal(t, []any{"red"}, colorSchema.Enum)
	require.Equal(t,
		all{time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), []byte("hi"), netip.MustParseAddr("192.0.2.1"), slog.LevelWarn, "red", fromList{[]int{1}}},
		decode[all](t, `{"When":"2026-01-02T00:00:00Z","Data":"aGk=","Addr":"192.0.2.1","Level":"WARN","Color":"red","List":[1]}`))
	refuses[time.Time](t, `{"value":"tomorrow"}`, "date-time")
	refuses[[]byte](t, `{"value":"!"}`, "base64")

	require.JSONEq(t, object(`"limit":{"type":"integer"}`), string(of[withDefaults](t).JSON))
	require.Equal(t, 10, decode[withDefaults](t, `{}`).Limit)
}

type broken struct{}

func (broken) JSONSchema() *jsonschema.Schema { panic("boom") }

func TestUnsupportedTypesAreNamed(t *testing.T) {
	type job struct{ Steps []struct{ Done chan int } }
	type loop *loop
	require.ErrorContains(t, fault[job](), "job.Steps[].Done is a chan int")
	require.ErrorContains(t, fault[struct{ F func() }](), "F is a func()")
	require.ErrorContains(t, fault[struct{ C complex128 }](), "C is a complex128")
	require.ErrorContains(t, fault[struct{ R io.Reader }](), "R is a io.Reader")
	require.ErrorContains(t, fault[map[float64]int](), "keys of type float64")
	require.ErrorContains(t, fault[struct{ *tree }](), "embed it by value")
	require.ErrorContains(t, fault[loop](), "cannot be decoded")
	require.ErrorContains(t, fault[broken](), "panic: boom")
}
