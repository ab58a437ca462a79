package storable

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"math/big"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

type streamed struct{ n int }

func (s streamed) MarshalJSONTo(enc *jsontext.Encoder) error { return jsonv2.MarshalEncode(enc, s.n) }

func (s *streamed) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return jsonv2.UnmarshalDecode(dec, &s.n)
}

type appended struct{ n int }

func (a appended) AppendText(b []byte) ([]byte, error) { return append(b, strconv.Itoa(a.n)...), nil }

func (a *appended) UnmarshalText(text []byte) (err error) {
	a.n, err = strconv.Atoi(string(text))
	return err
}

type (
	onlyStreamed int
	onlyAppended int
)

func (onlyStreamed) MarshalJSONTo(enc *jsontext.Encoder) error { return enc.WriteToken(jsontext.True) }
func (onlyAppended) AppendText(b []byte) ([]byte, error)       { return append(b, "x"...), nil }

func survives[T any](t *testing.T, value T) Shape {
	t.Helper()
	shape, err := Of[T]()
	require.NoError(t, err)
	text, err := Marshal(&value)
	require.NoError(t, err)
	var back T
	require.NoError(t, json.Unmarshal(text, &back))
	require.Equal(t, value, back)
	return shape
}

func TestEveryMethodCounts(t *testing.T) {
	survives(t, streamed{1})
	survives(t, map[appended]appended{{1}: {2}})
	survives(t, map[string]*big.Int{"a": big.NewInt(1)})
	require.Equal(t, Shape{"": "string"}, survives(t, json.Number("1")), "stored runs have this shape")

	require.ErrorContains(t, fault[onlyStreamed](), "no method to read it")
	require.ErrorContains(t, fault[onlyAppended](), "no method to read it")
	require.ErrorContains(t, fault[map[onlyAppended]int](), "has keys of type")
	require.ErrorContains(t, fault[map[streamed]int](), "has keys of type")
	require.ErrorContains(t, fault[map[string]struct{ N [1]big.Int }](), "only through a pointer")
	require.ErrorContains(t, fault[struct {
		streamed
		Note string
	}](), "leaves out the other fields")
}

func TestTagOptions(t *testing.T) {
	type inner struct{ N int }
	type flat struct {
		Inner inner `json:",embed"`
	}
	require.Equal(t, Shape{"": "a struct", ".N": "integer"}, survives(t, flat{inner{1}}))
	require.ErrorContains(t, fault[struct {
		Inner inner `json:",embed"`
		N     int
	}](), "as another field has")
	require.ErrorContains(t, fault[struct {
		Rest map[string]int `json:",embed"`
	}](), "could come back as another field")
	require.ErrorContains(t, fault[struct {
		Data []byte `json:",format:hex"`
	}](), "Data has the json option format")
}

func TestTypesThatOnlyV2RefusesAreStored(t *testing.T) {
	type ID string
	type state struct {
		ID
		Mark struct{ _ struct{} }
	}
	survives(t, state{ID: "a"})
	_, err := Marshal(&state{ID: "\xff"})
	require.ErrorContains(t, err, "not valid UTF-8")
	_, err = Marshal(&map[string]string{"a": "\xff"})
	require.ErrorContains(t, err, `the string at "/a" is not valid UTF-8`)
}
