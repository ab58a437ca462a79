package stdjson

import (
	"encoding/json"
	"reflect"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFieldsAreWrittenAsPredicted(t *testing.T) {
	type inner struct{ In int }
	values := []any{7, new(7), new(new(7)), json.Number("7"), inner{7}, &inner{7}, map[string]int{"In": 7}, map[int]int{1: 7}, json.RawMessage(`{"In":7}`)}
	tags := []string{
		"", "-", "-,", "a", "a b", "é$", "a'b", "'a'", `1\`, ",string", "a,omitzero,string", ",embed", "a,embed", ",embed,omitempty",
		",inline", ",unknown", "a,case:strict", "a,format:hex",
	}
	for _, value := range values {
		own, err := json.Marshal(value)
		require.NoError(t, err)
		for _, tag := range tags {
			sf := reflect.StructField{Name: "F", Type: reflect.TypeOf(value), Tag: reflect.StructTag("json:" + strconv.Quote(tag))}
			holder := reflect.New(reflect.StructOf([]reflect.StructField{sf}))
			holder.Elem().Field(0).Set(reflect.ValueOf(value))
			got, refused := json.Marshal(holder.Interface())
			f, err := FieldOf(sf)
			require.Equal(t, refused != nil, err != nil, "%T %s", value, tag)
			if err != nil {
				continue
			}
			want := string(own)
			if f.Quoted {
				want = strconv.Quote(want)
			}
			switch f.Role {
			case Ignored:
				want = "{}"
			case Member:
				want = "{" + strconv.Quote(f.Name) + ":" + want + "}"
			}
			require.Equal(t, want, string(got), "%T %s", value, tag)
		}
	}
}
