package storable

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func fault[T any]() error {
	_, err := Of[T]()
	return err
}

func TestWhatSurvives(t *testing.T) {
	type base struct{ ID int }
	type tree struct {
		base
		Children []*tree
		When     time.Time
		Cost     model.USD
		History  []model.Message
		ByDay    map[int][]byte
		Raw      json.RawMessage
	}
	require.NoError(t, fault[tree]())
	require.NoError(t, fault[string]())

	require.ErrorContains(t, fault[struct{ Items []struct{ Err error } }](), ".Items.Err is the interface error")
	require.ErrorContains(t, fault[map[string]any](), "is the interface")
	require.ErrorContains(t, fault[struct{ hidden int }](), "hidden is not exported")
	require.ErrorContains(t, fault[struct{ F func() }](), "F is a func()")
	require.ErrorContains(t, fault[map[[2]int]int](), "has keys of type")
	require.ErrorContains(t, fault[struct {
		N int `json:"-"`
	}](), "would be empty")
	require.ErrorContains(t, fault[struct {
		base
		ID string
	}](), "as another field has")
	type noted struct {
		time.Time
		Note string
	}
	require.ErrorContains(t, fault[noted](), "leaves out the other fields")
}

func TestLacks(t *testing.T) {
	was, _ := Of[struct {
		A, B, C int
		L       []struct{ X string }
	}]()
	is, _ := Of[struct {
		A   float64
		B   string
		L   []struct{ X, Y string }
		New bool
	}]()
	require.Equal(t, []string{`the state has no field "C" any more`, `the state's field "B" was integer and is now string`}, is.Lacks(was))
}

func TestTextThatWouldChangeIsRefused(t *testing.T) {
	for text, survives := range map[string]bool{"a\xffb": false, "\\\xff": false, `\ufffd`: true, "\ufffd<": true} {
		_, err := Marshal(&text)
		require.Equal(t, survives, err == nil, "%q", text)
	}
}
