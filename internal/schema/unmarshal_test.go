package schema

import (
	"encoding/json"
	"encoding/json/jsontext"
	"testing"

	"github.com/stretchr/testify/require"
)

// hoarder keeps the bytes that it is handed, which an Unmarshaler should not.
type hoarder struct{ kept []byte }

func (h *hoarder) UnmarshalJSON(data []byte) error {
	h.kept = data
	return nil
}

func TestBytesThatATypeKeepsAreItsOwn(t *testing.T) {
	typed, err := For[struct{ All map[string][]*hoarder }]()
	require.NoError(t, err)
	first, err := typed.unmarshal(`{"All":{"a":["mine"]}}`)
	require.NoError(t, err)
	_, err = typed.unmarshal(`{"All":{"a":["your"]}}`)
	require.NoError(t, err)
	require.Equal(t, `"mine"`, string(first.All["a"][0].kept))
}

// streamHoarder is a hoarder by the method that takes a decoder.
type streamHoarder struct{ kept []byte }

func (h *streamHoarder) UnmarshalJSONFrom(dec *jsontext.Decoder) (err error) {
	h.kept, err = dec.ReadValue()
	return err
}

func TestBytesThatATypeReadsFromTheDecoderAreItsOwn(t *testing.T) {
	typed, err := For[streamHoarder]()
	require.NoError(t, err)
	first, err := typed.unmarshal(`"mine"`)
	require.NoError(t, err)
	_, err = typed.unmarshal(`"your"`)
	require.NoError(t, err)
	require.Equal(t, `"mine"`, string(first.kept))
}

func FuzzAKeptBufferAgreesWithUnmarshal(f *testing.F) {
	type input struct {
		N    int
		Tags []string
	}
	typed, err := For[input]()
	require.NoError(f, err)
	for _, text := range []string{`{"N":1}`, " {}\n", `{} `, `{}{"N":2}`, `{"N":`, `{"N":"1"}`, `null`, ``} {
		f.Add(text, `{"Tags":["a"]}`)
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		for _, text := range []string{first, second} {
			var want input
			wantErr := json.Unmarshal([]byte(text), &want)
			got, err := typed.unmarshal(text)
			require.Equal(t, wantErr, err)
			require.Equal(t, want, *got)
		}
	})
}
