// Package advice rewords the library's errors for the author of a workflow file.
package advice

import "strings"

// Whole phrases, since an error can also quote a model or a server.
var keys = strings.NewReplacer(
	"raise Config.MaxTurns", "raise maxTurns",
	"raise Options.MaxTokens", "raise options.maxTokens",
	"raise mesh.WithMaxSteps", "raise settings.maxSteps",
	"declare the tool read-only, idempotent or keyed, or set RetryConfig.RepeatWrites", "to retry all the same, set retry.repeatWrites",
	"set Query.IncludeFree", "set cheapest.includeFree",
	"; Find lists them with Query.IncludeUnpriced", "",
	"in Extra has a field of its own in model.Request", "in options.extra has a key of its own",
	"set Config.BaseURL", "set OPENROUTER_BASE_URL",
	" (Config.MaxResponseBytes)", "",
)

// ForFile returns the text of an error with the file's keys in the place of Go's names.
func ForFile(text string) string { return keys.Replace(text) }
