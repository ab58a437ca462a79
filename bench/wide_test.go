package main

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/model"
)

// testShrink leaves a tenth of the catalog enough models for one to meet the query.
const testShrink = 50

func TestTheWideTableHasAColumnForEachWay(t *testing.T) {
	briefly(t)
	var out strings.Builder
	require.NoError(t, compare(&out, io.Discard, wideWorkloads(testShrink), growthTable, "^(map|logging)/", 1))
	const cell = ` [\d.]+ .s \([\d.]+x\) \|`
	require.Regexp(t, `\| map \| 2000 items \|`+cell+cell+cell+` (yes|no) \|`, out.String())
	require.Regexp(t, `\| logging \| 20 nodes \|  \|  \|`+cell, out.String())
}

func TestPostgresIsMeasuredOnlyWithAServer(t *testing.T) {
	for server, want := range map[string]bool{"": false, "postgres://127.0.0.1/bench": true} {
		t.Setenv(postgresVariable, server)
		require.Equal(t, want, slices.ContainsFunc(wideWorkloads(1), func(w workload) bool { return w.name == "runs-postgres/run" }))
	}
}

func TestTheLargeStateHasItsStatedSize(t *testing.T) {
	text, err := json.Marshal(newArchive(1000))
	require.NoError(t, err)
	require.InEpsilon(t, 1_000_000, len(text), 0.05)
}

func TestTheBulkyServerWantsTheWholeRequest(t *testing.T) {
	f := &fixture{ctx: t.Context()}
	defer f.close()
	b := bulky{Tools: 1, FileBytes: 3000}
	client, err := meshClient(f, job{Bulky: &b})
	require.NoError(t, err)
	a, err := agent.New(client, agent.Config{})
	require.NoError(t, err)
	for complaint, data := range map[string][]byte{"lacks the file": b.file()[:2000], "0 of 1 tools": b.file()} {
		file := model.File{MIME: "application/pdf", Data: data}
		_, err := a.Run(t.Context(), agent.Task{Description: question, Attachments: []model.Part{file}})
		require.ErrorContains(t, err, complaint)
	}
}
