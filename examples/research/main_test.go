package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.uber.org/fx"
	"go.uber.org/goleak"

	"github.com/agentmesh/agentmesh/examples/internal/demo"
	"github.com/agentmesh/agentmesh/examples/internal/standin"
	"github.com/agentmesh/agentmesh/fxmodule"
	"github.com/agentmesh/agentmesh/openrouter/openroutertest"
)

const tea = "testdata/tea"

func TestMain(m *testing.M) {
	os.Unsetenv("OPENROUTER_API_KEY")
	goleak.VerifyTestMain(m)
}

func execute(ctx context.Context, args []string, options ...fx.Option) (code int, stdout, stderr string) {
	var out, log strings.Builder
	code = command(ctx, args, &out, &log, options...)
	return code, out.String(), log.String()
}

func folderWith(t *testing.T, text string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte(text), 0o600))
	return dir
}

func TestAFullAnswerSkipsTheReview(t *testing.T) {
	code, stdout, stderr := execute(t.Context(), []string{"How do I steep sencha?", tea})
	require.Zero(t, code, stderr)
	require.Contains(t, stdout, "a local stand-in answers")
	require.Contains(t, stderr, `search {"text":"How do I steep sencha?"}: brewing.md:5 and 1 more`)
	require.NotContains(t, stderr, "> review")
	require.Contains(t, stdout, "question:\n\n[brewing.md:5]\n> Steep sencha for one minute at 70 degrees.\n")
	require.NotContains(t, stdout, "Reviewer")
}

func TestTheReviewFillsOneGapAndAdmitsAnother(t *testing.T) {
	dir := folderWith(t, "Red apples.\n\nGreen pears.\n\nBlue plums.\n\nFigs are dried.\n")
	code, stdout, stderr := execute(t.Context(), []string{"red apples, green pears, blue plums, figs or kiwis?", dir})
	require.Zero(t, code, stderr)
	require.Regexp(t, `(?s)> research\n.*> write\n.*> review\n.*"figs kiwis"`, stderr)
	require.Contains(t, stdout, "[notes.txt:7]\n> Figs are dried.\n\nA second search found nothing on: kiwis.")
	require.Regexp(t, `Reviewer +anthropic/\S+ +2 `, stdout)
}

func TestNoHitIsAdmitted(t *testing.T) {
	code, stdout, _ := execute(t.Context(), []string{"What is espresso?", tea})
	require.Zero(t, code)
	require.Contains(t, stdout, "Nothing found")
	require.NotContains(t, stdout, "\n> ")
}

func TestTheTableShowsWhatWasBilled(t *testing.T) {
	server := openroutertest.Start(t)
	server.Handle(standin.Reply)
	code, stdout, stderr := execute(t.Context(), []string{"Is oolong smoked?", tea}, fxmodule.ReplaceModel(server.Client()))
	require.Zero(t, code, stderr)

	billed := server.Billed()
	require.Positive(t, billed.Cost.Sign())
	require.Regexp(t, fmt.Sprintf(`Total +5 +%d +%d +\$%s\n$`, billed.PromptTokens, billed.CompletionTokens, billed.Cost), stdout)
	for _, req := range server.Requests() {
		require.JSONEq(t, `{"data_collection":"deny"}`, req.Field("provider"))
	}
}

func TestAnInterruptPrintsTheDraftAndWhatWasSpent(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	server := openroutertest.Start(t)
	server.Handle(func(req openroutertest.Request) openroutertest.Reply {
		if strings.Contains(req.SystemText(), "Reviewer") {
			interrupt()
			<-t.Context().Done()
		}
		return standin.Reply(req)
	})
	code, stdout, stderr := execute(ctx, []string{"Is oolong smoked?", tea}, fxmodule.ReplaceModel(server.Client()))
	require.Equal(t, demo.ExitInterrupted, code)
	require.Contains(t, stderr, "research: interrupted")
	require.Contains(t, stdout, "its review did not finish")
	require.Contains(t, stdout, fmt.Sprintf("at least $%s (1 of unknown cost)", server.Billed().Cost))
}

func TestControlCodesNeverReachTheTerminal(t *testing.T) {
	code, stdout, stderr := execute(t.Context(), []string{"茶\x1b[2J", folderWith(t, "\ufeff绿茶\x1b[31m\u202e\r\n")})
	require.Zero(t, code, stderr)
	require.Contains(t, stdout, "[notes.txt:1]\n> 绿茶[31m\n")
	require.NotContains(t, stdout+stderr, "\x1b")
}

func TestBadArguments(t *testing.T) {
	for name, c := range map[string]struct {
		args []string
		code int
		says string
	}{
		"no question":    {nil, demo.ExitUsage, "usage:"},
		"blank question": {[]string{" \n"}, demo.ExitUsage, "usage:"},
		"a flag":         {[]string{"--help"}, demo.ExitUsage, "usage:"},
		"no quotes":      {[]string{"what", "is", "tea"}, demo.ExitUsage, "in quotes"},
		"missing folder": {[]string{"Why?", "gone"}, demo.ExitFailed, `cannot search the folder "gone"`},
		"default folder": {[]string{"Why?"}, demo.ExitFailed, `cannot search the folder "docs"`},
		"empty folder":   {[]string{"Why?", t.TempDir()}, demo.ExitFailed, "it has no text"},
	} {
		t.Run(name, func(t *testing.T) {
			code, stdout, stderr := execute(t.Context(), c.args)
			require.Equal(t, c.code, code)
			require.Contains(t, stderr, c.says)
			require.Empty(t, stdout)
		})
	}
}
