package suggest

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestHint(t *testing.T) {
	known := slices.Values([]string{"research", "write", "review", "a"})
	require.Equal(t, `; did you mean "review"?`, Hint("reveiw", known)) //nolint:misspell // on purpose
	require.Equal(t, `; did you mean "write"?`, Hint("WRITE", known))
	require.Empty(t, Hint("publish", known))
	require.Empty(t, Hint("b", known))
}
