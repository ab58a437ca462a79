package model_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func readOpener(ctx context.Context, o *model.Opener) (string, error) {
	r, err := model.Media{Opener: o}.Open(ctx)
	if err != nil {
		return "", err
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	return string(data), err
}

type stalled struct{}

func (stalled) Read([]byte) (int, error) { return 0, nil }

func TestAFaultyOpenerFailsClearly(t *testing.T) {
	of := func(r io.Reader) *model.Opener {
		return model.NewOpener(func(context.Context) (io.ReadCloser, error) { return io.NopCloser(r), nil })
	}
	for want, o := range map[string]*model.Opener{
		"has no function":      {},
		"neither a reader":     model.NewOpener(func(context.Context) (io.ReadCloser, error) { return nil, nil }),
		"is empty":             of(strings.NewReader("")),
		"larger than 99 bytes": of(rand.Reader).WithMaxBytes(99),
		"no data or error":     of(stalled{}),
		"not a regular file":   model.FileOpener(t.TempDir()),
	} {
		_, err := readOpener(t.Context(), o)
		require.ErrorContains(t, err, want)
		_, err = json.Marshal(o)
		require.ErrorContains(t, err, want)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := readOpener(ctx, of(rand.Reader))
	require.ErrorIs(t, err, context.Canceled)
}

func TestAFileIsStoredByItsContentAndMayNotChange(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.txt")
	file := model.FileOpener(path)
	_, err := readOpener(t.Context(), file)
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, os.WriteFile(path, []byte("abc"), 0o600))
	stored, err := json.Marshal(model.Media{MIME: "text/plain", Opener: file.WithMaxBytes(3)})
	require.NoError(t, err)
	require.JSONEq(t, `{"mime":"text/plain","opener":"YWJj"}`, string(stored))
	var back model.Media
	require.NoError(t, json.Unmarshal(stored, &back))
	for _, o := range []*model.Opener{file, file, back.Opener, back.Opener} {
		text, err := readOpener(t.Context(), o)
		require.NoError(t, err)
		require.Equal(t, "abc", text)
	}

	require.NoError(t, os.WriteFile(path, []byte("abd"), 0o600))
	_, err = readOpener(t.Context(), file)
	require.ErrorContains(t, err, "has changed")
}
