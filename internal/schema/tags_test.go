package schema_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCommasInTags(t *testing.T) {
	type tagged struct {
		A string `jsonschema:"description=a, b"`
		B string `jsonschema:"description=One, two,three, or x=4,minLength=1"`
		C string `jsonschema:"pattern=^a{1,3}$, maxLength=3"`
		D string `jsonschema:"description=x\\,y=z"`
		E string `jsonschema:"The city, or a town"`
		F string `json:",omitempty" jsonschema:"required,nullable" jsonschema_description:"f, g"`
	}
	require.JSONEq(t, object(`"A":{"type":"string","description":"a, b"},
		"B":{"type":"string","description":"One, two,three, or x=4","minLength":1},
		"C":{"type":"string","pattern":"^a{1,3}$","maxLength":3},
		"D":{"type":"string","description":"x,y=z"},
		"E":{"type":"string","description":"The city, or a town"},
		"F":{"type":["string","null"],"description":"f, g"}`, "A", "B", "C", "D", "E", "F"), string(of[tagged](t).JSON))
}

func TestTagsBindOnlyTheirField(t *testing.T) {
	type labels []string
	type post struct {
		Some labels `jsonschema:"minItems=1,uniqueItems,enum=a,enum=b"`
		Any  labels
	}
	require.Equal(t, post{labels{"a"}, labels{"z", "z"}}, decode[post](t, `{"Some":["a"],"Any":["z","z"]}`))
	require.Nil(t, decode[post](t, `{"Some":["a"],"Any":null}`).Any)
	refuses[post](t, `{"Some":["z"],"Any":[]}`, "at /Some/0")
	refuses[post](t, `{"Some":["a","a"],"Any":[]}`, "at /Some")
	refuses[post](t, `{"Some":[],"Any":[]}`, "minItems")
	refuses[post](t, `{"Some":null,"Any":[]}`, "want array")
}

func TestTagsWithoutEffectAreRefused(t *testing.T) {
	require.ErrorContains(t, fault[struct {
		N int `jsonschema:"maximun=5"`
	}](), `N: the jsonschema tag "maximun=5"`)
	require.ErrorContains(t, fault[struct {
		N int `jsonschema:"maximum=five"`
	}](), `"maximum=five"`)
	require.ErrorContains(t, fault[struct {
		S string `jsonschema:"maximum=5"`
	}](), "does not apply to a string")
	require.ErrorContains(t, fault[struct {
		S string `jsonschema:"enum=a,b"`
	}](), `tag "b" is unknown`)
	require.ErrorContains(t, fault[struct {
		S string `jsonschema:"pattern=("`
	}](), "check its jsonschema tags")
}
