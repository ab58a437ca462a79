package schema

import (
	"testing"

	"github.com/stretchr/testify/require"
)

type order struct {
	Note  string            `json:"note"`
	Count int               `json:"count,omitempty"`
	Unit  string            `json:"unit,omitempty" jsonschema:"enum=kg,enum=l"`
	Sizes []int             `json:"sizes,omitempty" jsonschema:"maxItems=2"`
	Tags  map[string]string `json:"tags,omitempty"`
	Lines []struct {
		Price float64 `json:"price" jsonschema:"minimum=1"`
		Text  string  `json:"text,omitempty"`
	} `json:"lines,omitempty"`
}

func TestOnlyWhatTheSchemaExaminesIsInTheOutline(t *testing.T) {
	typed, err := build[order]()
	require.NoError(t, err)
	require.Equal(t, `{"note":"","unit":"kg","count":0,"lines":[{"price":25,"text":""}]}`,
		string(typed.outlines.of(nil, `{"note":"a \"b\"","unit":"kg","count":12,"lines":[{"price":25,"text":"x"}]}`)))
}

// Whatever was decoded before, a text gets the verdict that it gets from a fresh schema.
func FuzzOutlinesChangeNoVerdict(f *testing.F) {
	for _, pair := range [][2]string{
		{`{"note":"a","unit":"kg"}`, `{"note":"b","unit":"oz"}`},
		{`{"note":"a","count":1}`, `{"note":"a","count":1.5}`},
		{`{"note":"a","count":1}`, `{"note":"a","count":01}`},
		{`{"note":"a"}`, "{\"note\":\"a\nb\"}"},
		{`{"note":"a"}`, `{"note":"\ud800"}`},
		{`{"note":"a"}`, `{"note":"a`},
		{`{"note":"a","lines":[{"price":2}]}`, `{"note":"a","lines":[{"price":0}]}`},
		{`{"note":"","tags":{"a":"1","b":"2"}}`, `{"note":"","tags":{"a":"1","a":"2"}}`},
	} {
		f.Add(pair[0], pair[1])
	}
	remembering, err := build[order]()
	require.NoError(f, err)
	fresh := *remembering
	fresh.outlines = nil
	f.Fuzz(func(t *testing.T, first, second string) {
		remembering.outlines.accepted.Store(&map[string]bool{})
		_, _, _ = remembering.Decode(first)
		got, _, gotErr := remembering.Decode(second)
		want, _, wantErr := fresh.Decode(second)
		require.Equal(t, wantErr, gotErr)
		require.Equal(t, want, got)
	})
}
