package agent

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/agentmesh/agentmesh/internal/catalogs"
	"github.com/agentmesh/agentmesh/internal/ctxerr"
	"github.com/agentmesh/agentmesh/internal/extent"
	"github.com/agentmesh/agentmesh/internal/journal"
	"github.com/agentmesh/agentmesh/model"
)

const (
	// Without a tokenizer, sizes are guessed on the high side. A guess that is too
	// low costs one refused request.
	bytesPerToken  = 3
	tokensPerMedia = 1500
	// roomToAnswer is kept free if the request does not limit its output.
	roomToAnswer = 8192
)

// Compaction is what an agent does as its messages outgrow the model's context:
// [Trim] or [Summarize]. The zero value does nothing.
//
// Either keeps the system prompt and the current task, and never parts a tool call
// from its result. Only what the model is sent gets shorter: [Result.Messages] and a
// [Conversation] keep everything.
type Compaction struct {
	enabled, summarize bool
	contextLength      int
}

// Trim leaves out the oldest messages. contextLength is in tokens, and 0 stands for
// the model's own, from the catalog. A call that fails with model.ErrContextLength
// is trimmed and made again, so it also works where the length is not known.
func Trim(contextLength int) Compaction {
	return Compaction{enabled: true, contextLength: contextLength}
}

// Summarize is [Trim], but has the model put a summary in the place of what is left
// out. Those calls are governed and billed as any other, under the agent's name
// with ":summary" added.
func Summarize(contextLength int) Compaction {
	return Compaction{enabled: true, summarize: true, contextLength: contextLength}
}

// compactor keeps one job's requests within the context.
type compactor struct {
	Compaction
	// The model sees the history from cut on, and summary for what is before. task is
	// the index of the message that it sees wherever that is.
	cut, task int
	summary   string
	kept      []int          // the system and developer messages that are before cut
	limits    map[string]int // by model; 0 if it is not known
}

func (j *job) newCompactor() *compactor {
	c := &compactor{Compaction: j.cfg.Compact, cut: j.first, task: j.first, limits: map[string]int{}}
	for i := j.first; i < len(j.history); i++ {
		if j.history[i].Role == model.RoleUser {
			c.task = i
		}
	}
	return c
}

// pinned reports whether a message is never left out.
func (j *job) pinned(i int) bool {
	role := j.history[i].Role
	return i == j.compactor.task || i >= j.first && (role == model.RoleSystem || role == model.RoleDeveloper)
}

// view returns the messages for the next request.
func (j *job) view() []model.Message {
	c := j.compactor
	if c == nil || c.cut == len(j.system) && c.summary == "" {
		// Clipped, so that a Chat which appends to it cannot write into ours.
		return slices.Clip(j.history)
	}
	const summaryAndTask = 2
	view := make([]model.Message, 0, len(j.system)+len(c.kept)+summaryAndTask+len(j.history)-c.cut)
	view = append(view, j.system...)
	for _, i := range c.kept {
		view = append(view, j.history[i])
	}
	if c.summary != "" {
		view = append(view, model.User(j.prompts.Summary(c.summary)))
	}
	if c.task < c.cut {
		view = append(view, j.history[c.task])
	}
	return slices.Clip(append(view, j.history[c.cut:]...))
}

// completeWithin is [job.complete] for an agent that compacts. All that it goes by
// is in the journal, so a replay compacts at the same places.
func (j *job) completeWithin() error {
	limit, err := j.contextLength()
	if err != nil {
		return err
	}
	var refused error
	for {
		size := j.size()
		if refused != nil {
			// What the service says counts for more than the catalog and our guess.
			limit = min(cmp.Or(limit, size), size)
			j.compactor.limits[j.req.Model] = limit
		}
		if room := limit - min(cmp.Or(j.req.MaxTokens, min(roomToAnswer, limit/4)), limit/2); limit > 0 && size > room {
			if shorter, err := j.compact(size, room); err != nil || !shorter && refused != nil {
				return cmp.Or(err, refused)
			}
			j.req.Messages = j.view()
		}
		if refused = j.complete(); !errors.Is(refused, model.ErrContextLength) {
			return refused
		}
	}
}

func (j *job) contextLength() (limit int, err error) {
	c := j.compactor
	limit, known := c.limits[j.req.Model]
	if known || c.contextLength > 0 {
		return cmp.Or(limit, c.contextLength), nil
	}
	limit, err = journal.Memo(j.scope, "context", [2]string{j.req.SessionID, j.req.Model}, func(ctx context.Context) (int, error) {
		if models := catalogs.Of(ctx, j.chat); models != nil && j.req.Model != "" {
			if m, err := models.Get(ctx, j.req.Model); err == nil {
				return m.ContextLength, nil
			}
		}
		return 0, ctxerr.Of(ctx) // the service will say when it is too much
	})
	c.limits[j.req.Model] = limit
	return limit, err
}

// size guesses the tokens of the next request, with all the tools, as policy may
// offer others in a replay.
func (j *job) size() int {
	req := j.req
	req.Tools = j.allTools
	return tokensOf(&req)
}

func tokensOf(req *model.Request) int {
	in := extent.Of(req)
	return in.Tokens/bytesPerToken + tokensPerMedia*(in.Images+in.Audio+in.Video+in.Files)
}

// compact moves the cut on, and reports whether it could.
func (j *job) compact(size, room int) (bool, error) {
	c := j.compactor
	cut := j.chooseCut(size, room)
	if cut == c.cut {
		return false, nil
	}
	if c.summarize {
		summary, err := j.summarize(j.history[c.cut:cut], room)
		if err != nil {
			return false, err
		}
		c.summary = summary
	}
	for i := c.cut; i < cut; i++ {
		if i != c.task && j.pinned(i) {
			c.kept = append(c.kept, i)
		}
	}
	if c.cut = cut; j.durable != nil {
		j.durable = new(journal.Conversation)
	}
	return true, nil
}

// chooseCut frees half of the room that can be freed, so that compacting is rare, and
// the provider's prompt cache holds in between.
func (j *job) chooseCut(size, room int) int {
	c, bare := j.compactor, tokensOf(&model.Request{})
	sizes, fixed := make([]int, len(j.history)-c.cut), size
	for i := c.cut; i < len(j.history); i++ {
		if !j.pinned(i) {
			sizes[i-c.cut] = max(tokensOf(&model.Request{Messages: j.history[i : i+1]})-bare, 1)
			fixed -= sizes[i-c.cut]
		}
	}
	cut, atCut, left := c.cut, size, size
	for i := c.cut + 1; i < len(j.history) && atCut > (fixed+room)/2; i++ {
		left -= sizes[i-1-c.cut]
		// Earlier turns go whole, and the current one by its calls with their results.
		role := j.history[i].Role
		if left < atCut && (i <= c.task && role == model.RoleUser || i > c.task && role == model.RoleAssistant) {
			cut, atCut = i, left
		}
	}
	// Without its latest results a model would only call again, unless it has a summary.
	if c.summarize && atCut > room && fixed < room {
		return len(j.history)
	}
	return cut
}
