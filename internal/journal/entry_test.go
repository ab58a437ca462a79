package journal_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

func TestReplayedErrorMatchesWhatTheLibraryActsOn(t *testing.T) {
	for cause, target := range map[error]error{
		&model.Error{Kind: model.ErrRateLimited}: model.ErrRateLimited,
		model.ErrContextLength:                   model.ErrContextLength,
		context.DeadlineExceeded:                 context.DeadlineExceeded,
	} {
		original := fmt.Errorf("call: %w", cause)
		data, err := journal.Marshal(journal.ErrorOf(original))
		require.NoError(t, err)
		var stored journal.Error
		require.NoError(t, json.Unmarshal(data, &stored))
		require.ErrorIs(t, stored.Err(), target)
		require.EqualError(t, stored.Err(), original.Error())
	}
}
