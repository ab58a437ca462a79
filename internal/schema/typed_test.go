package schema_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type mixed struct {
	Base
	*Extra
	Text    string
	Big     uint64
	Small   int8 `json:"small,omitempty"`
	Quoted  int  `json:"quoted,string"`
	Ratio   float64
	Maybe   **bool
	Data    []byte
	Pair    [2]byte
	Rows    [][]string
	ByID    map[int16][]Extra
	Options *struct {
		On bool `json:"on,omitzero"`
	} `json:"options,omitempty"`
}

type sample struct {
	Mixed mixed
	Tree  tree
	When  time.Time
	Any   any
}

func drawTree(t *rapid.T, depth int) tree {
	node := tree{Name: rapid.String().Draw(t, "name")}
	for range rapid.IntRange(0, depth).Draw(t, "kids") {
		node.Kids = append(node.Kids, drawTree(t, depth-1))
	}
	return node
}

func TestMarshalledValuesDecode(t *testing.T) {
	typed := of[sample](t)
	roundTrip := func(t require.TestingT, value sample) {
		text, err := json.Marshal(value)
		require.NoError(t, err)
		got, _, err := typed.Decode(string(text))
		require.NoError(t, err)
		again, err := json.Marshal(got)
		require.NoError(t, err)
		require.Equal(t, string(text), string(again))
	}
	roundTrip(t, sample{})
	values := rapid.Make[mixed]()
	rapid.Check(t, func(t *rapid.T) {
		roundTrip(t, sample{
			values.Draw(t, "mixed"), drawTree(t, 3), time.Unix(rapid.Int64Range(0, 1<<33).Draw(t, "when"), 0).UTC(),
			rapid.SampledFrom([]any{nil, 1.5, "a", []any{true}}).Draw(t, "any"),
		})
	})
}

func TestIntegersAreThoseOfJSONSchema(t *testing.T) {
	type order struct {
		Note string
		N    []int64
	}
	require.Equal(t, order{`"2.0`, []int64{3, 0, -1000, 9007199254740993}},
		decode[order](t, `{"Note":"\"2.0","N":[3.0,0.0,-1e3,9007199254740993.0]}`))
	refuses[order](t, `{"Note":"","N":[3.5]}`, "want integer")
	refuses[struct{ N uint8 }](t, `{"N":300}`, "at /N: number 300 does not fit into uint8")
}

func TestDecodeRefuses(t *testing.T) {
	refuses[Extra](t, "```json\n{\"Note\":\"\"}\n```", "not valid JSON")
	refuses[Extra](t, `{"Note":""} {}`, "not valid JSON")
	refuses[Extra](t, ``, "not valid JSON")
	refuses[Extra](t, `{"Note":"a","Note":"b"}`, "not valid JSON")
	refuses[Extra](t, `{"Note":"a","note":"b"}`, "'note' not allowed")
	refuses[nested](t, `{"value":`+strings.Repeat("[", 200)+strings.Repeat("]", 200)+`}`, "100 levels")
	refuses[[]int](t, `{"value":[`+strings.Repeat(`"a",`, 24)+`"a"]}`, "and 15 more")

	long := strings.Repeat("é", 5000)
	for _, text := range []string{`{"` + long + `":1}`, `{"` + long + `":1,"` + long + `":1}`} {
		_, _, err := of[struct{}](t).Decode(text)
		require.Less(t, len(err.Error()), 400)
	}
}

func FuzzDecode(f *testing.F) {
	zero, err := json.Marshal(sample{})
	require.NoError(f, err)
	for _, seed := range []string{string(zero), strings.ReplaceAll(string(zero), ":0,", ":1.0e1,"), `{"Any":1e999}`, `"\ud800"`, ""} {
		f.Add(seed)
	}
	typed := of[sample](f)
	f.Fuzz(func(t *testing.T, text string) {
		value, own, err := typed.Decode(text)
		if err != nil {
			require.Less(t, len(err.Error()), 4000)
			return
		}
		var plain sample
		require.NoError(t, json.Unmarshal([]byte(own), &plain))
		require.Equal(t, plain, *value)
	})
}
