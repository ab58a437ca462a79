package schema_test

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// point is written as "1,2".
type point struct{ X, Y int }

func (p *point) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	if _, err := fmt.Sscanf(token.String(), "%d,%d", &p.X, &p.Y); err != nil {
		return errors.New("not a point")
	}
	return nil
}

type (
	streamedPoint struct{ point }
	appendedPoint struct{ point }
)

func (p streamedPoint) MarshalJSONTo(enc *jsontext.Encoder) error {
	return enc.WriteToken(jsontext.String(fmt.Sprintf("%d,%d", p.X, p.Y)))
}

func (p appendedPoint) AppendText(b []byte) ([]byte, error) {
	return fmt.Appendf(b, "%d,%d", p.X, p.Y), nil
}

type streamedList struct{ Items []int }

func (l *streamedList) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return jsonv2.UnmarshalDecode(dec, &l.Items)
}

type streamedDefaults struct{ Limit int }

func (d *streamedDefaults) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	type plain streamedDefaults
	d.Limit = 10
	return jsonv2.UnmarshalDecode(dec, (*plain)(d))
}

func TestTypesThatReadFromTheDecoder(t *testing.T) {
	type all struct {
		A point
		B streamedPoint
		C appendedPoint
		D streamedList
		E streamedDefaults
		F json.Number `json:",string"`
	}
	require.JSONEq(t, object(`"A":{},"B":{"type":"string"},"C":{"type":"string"},"D":{},"F":{"type":"string"},"E":`+
		object(`"Limit":{"type":"integer"}`, "Limit"), "A", "B", "C", "D", "E", "F"), string(of[all](t).JSON))
	require.Equal(t, all{point{1, 2}, streamedPoint{point{3, 4}}, appendedPoint{point{5, 6}}, streamedList{[]int{7}}, streamedDefaults{8}, "9"},
		decode[all](t, `{"A":"1,2","B":"3,4","C":"5,6","D":[7],"E":{"Limit":8},"F":"9"}`))
}

func TestErrorsOfDecodingHaveTheirPlace(t *testing.T) {
	refuses[[]byte](t, `{"value":"!"}`, "at /value: illegal base64")
	refuses[map[string][]uint8](t, `{"a.b":"!"}`, "at /a.b: illegal base64")
	refuses[map[string][]int8](t, `{"a.b":[1,300]}`, "at /a.b/1: number 300 does not fit into int8")
	refuses[struct{ P []point }](t, `{"P":["1,2","x"]}`, "at /P/1: not a point")
	refuses[struct{ L fromList }](t, `{"L":[1,"x"]}`, "at /L/1: string does not fit into int")
	refuses[struct{ L streamedList }](t, `{"L":[1,"x"]}`, "at /L/1: string does not fit into int")
}

func TestTheEmbedOption(t *testing.T) {
	type flat struct {
		Inner Extra `json:",embed"`
	}
	require.JSONEq(t, object(`"Note":{"type":"string"}`, "Note"), string(of[flat](t).Strict))
	require.Equal(t, "n", decode[flat](t, `{"Note":"n"}`).Inner.Note)

	type open struct {
		Kind   string            `json:"kind" jsonschema:"enum=a"`
		Secret string            `jsonschema:"-"`
		Rest   map[string]string `json:",embed"`
	}
	require.JSONEq(t, `{"type":"object","properties":{"kind":{"type":"string","enum":["a"]}},"required":["kind"],"additionalProperties":{"type":"string"}}`,
		string(of[open](t).JSON))
	require.Nil(t, of[open](t).Strict)
	require.Equal(t, open{Kind: "a", Rest: map[string]string{"x": "y"}}, decode[open](t, `{"kind":"a","x":"y"}`))
	refuses[open](t, `{"kind":"a","x":1}`, "at /x")
	for _, name := range []string{"KIND", "\u212aind", "Secret", "secret"} {
		refuses[open](t, `{"kind":"a","`+name+`":"b"}`, "value must be 'kind'")
	}

	type raw struct {
		Rest jsontext.Value `json:",embed"`
	}
	require.JSONEq(t, `{"x":[1]}`, string(decode[raw](t, `{"x":[1]}`).Rest))
}

func TestTheFormatOptionIsRefusedAtOnce(t *testing.T) {
	require.ErrorContains(t, fault[struct {
		Data []byte `json:"data,format:hex"`
	}](), "Data has the json option format")
}
