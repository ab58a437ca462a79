package serve_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnUnknownKeyOfABodyIsNamed(t *testing.T) {
	s := newWorld(t).serve()
	require.Contains(t, s.refused(http.StatusBadRequest, "ann", startDesk, `{"ask": "hi"}`), `has the unknown key "ask"`)
}
