package openrouter

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

// completion is a plain response or one chunk of a stream. Everything in it is
// optional, whatever the spec says.
type completion struct {
	ID       string     `json:"id"`
	Model    string     `json:"model"`
	Provider string     `json:"provider"`
	Choices  []choice   `json:"choices"`
	Usage    *wireUsage `json:"usage"`
	Error    *wireError `json:"error"`
}

// reset readies c for the next chunk, keeping the memory of its choices.
func (c *completion) reset() {
	clear(c.Choices)
	*c = completion{Choices: c.Choices[:0]}
}

type choice struct {
	Message            *content           `json:"message"`
	Delta              *content           `json:"delta"`
	FinishReason       model.FinishReason `json:"finish_reason"`
	NativeFinishReason string             `json:"native_finish_reason"`
	Error              *wireError         `json:"error"`
}

// news returns what ch adds to the answer, and whether that is a whole message.
// Some servers send both fields: an empty delta in a plain response, and the
// message so far in each chunk.
func (ch *choice) news(streamed bool) (c *content, whole bool) {
	if ch.Message != nil && (!streamed || ch.Delta == nil) {
		return ch.Message, true
	}
	return ch.Delta, false
}

type content struct {
	Content   any    `json:"content"` // a string, or on some servers a list of text parts
	Refusal   string `json:"refusal"`
	Reasoning string `json:"reasoning"`
	// ReasoningContent is what other OpenAI-compatible servers call Reasoning.
	ReasoningContent string            `json:"reasoning_content"`
	ReasoningDetails []json.RawMessage `json:"reasoning_details"`
	ToolCalls        []callFragment    `json:"tool_calls"`
	Annotations      []annotation      `json:"annotations"`
	Images           []wirePart        `json:"images"`
	Audio            *wireSound        `json:"audio"`
}

// pictures returns the URLs in Images, and in a Content that is a list.
func (c *content) pictures() (urls []string) {
	parts, _ := c.Content.([]any)
	for _, part := range parts {
		fields, _ := part.(map[string]any)
		image, _ := fields["image_url"].(map[string]any)
		if url, _ := image["url"].(string); url != "" {
			urls = append(urls, url)
		}
	}
	for _, image := range c.Images {
		if image.Image != nil && image.Image.URL != "" {
			urls = append(urls, image.Image.URL)
		}
	}
	return urls
}

func (c *content) text() string {
	if text, ok := c.Content.(string); ok {
		return text
	}
	var joined strings.Builder
	parts, _ := c.Content.([]any)
	for _, part := range parts {
		fields, _ := part.(map[string]any)
		text, _ := fields["text"].(string)
		joined.WriteString(text)
	}
	return joined.String()
}

type annotation struct {
	Type     string `json:"type"`
	Citation *struct {
		URL     string `json:"url"`
		Title   string `json:"title"`
		Excerpt string `json:"content"`
		Start   int    `json:"start_index"`
		End     int    `json:"end_index"`
	} `json:"url_citation,omitempty"`
	File *parsedFile `json:"file,omitempty"`
}

type parsedFile struct {
	Hash    string          `json:"hash"`
	Name    string          `json:"name,omitempty"`
	Content json.RawMessage `json:"content,omitempty"`
}

// answer accumulates one attempt. A plain response is a stream of one chunk.
type answer struct {
	listener  func(model.Delta) bool
	attempt   model.Attempt
	sent      bool // the request left, or may have
	unbilled  bool // it was turned away before any model worked
	delivered bool // the listener has seen output

	said      model.Collector
	hasText   bool
	notes     []model.Part // citations and parsed files, which are not shown until the end
	sound     soundReader
	spoiled   *model.Error
	refusal   strings.Builder
	reasoning reasoningDetails
	calls     toolCalls
	outcome   model.Outcome
	usage     *wireUsage
}

// add takes the next chunk, and returns the error that it reports.
func (a *answer) add(c *completion, streamed bool) error {
	a.outcome.ID = cmp.Or(c.ID, a.outcome.ID)
	a.outcome.Model = cmp.Or(c.Model, a.outcome.Model)
	a.outcome.Provider = cmp.Or(c.Provider, a.outcome.Provider)
	a.addUsage(c.Usage)

	failed := c.Error
	var live model.Delta
	if len(c.Choices) > 0 {
		ch := &c.Choices[0]
		failed = cmp.Or(failed, ch.Error)
		if a.outcome.FinishReason != model.FinishError { // no later chunk undoes a failure
			a.outcome.FinishReason = cmp.Or(ch.FinishReason, a.outcome.FinishReason)
		}
		a.outcome.NativeFinishReason = cmp.Or(ch.NativeFinishReason, a.outcome.NativeFinishReason)
		if said, whole := ch.news(streamed); said != nil {
			live = a.addContent(said, whole)
		}
	}
	if a.listener != nil && (live.Text != "" || live.Reasoning != "" || live.Audio != nil || len(live.Parts) > 0) {
		a.delivered = true
		a.attempt.Pause()
		listening := a.listener(live)
		a.attempt.Resume()
		if !listening {
			return errAbandoned
		}
	}
	if failed != nil {
		return failed.typed(http.StatusOK, nil)
	}
	return nil
}

func (a *answer) addUsage(u *wireUsage) { a.usage = cmp.Or(u, a.usage) }

func (a *answer) addContent(c *content, whole bool) model.Delta {
	a.refusal.WriteString(c.Refusal)
	a.calls.add(c.ToolCalls, whole)
	a.reasoning.add(c.ReasoningDetails, whole)
	live := model.Delta{Text: c.text(), Reasoning: cmp.Or(c.Reasoning, c.ReasoningContent)}

	if _, list := c.Content.([]any); list || c.Images != nil || c.Audio != nil {
		a.addMedia(c, &live)
	}
	for _, note := range c.Annotations {
		if note.Citation != nil {
			a.notes = append(a.notes, model.Citation(*note.Citation))
		} else if f := note.File; f != nil {
			a.notes = append(a.notes, model.ParsedFile{Hash: f.Hash, Name: f.Name, Content: string(f.Content)})
		}
	}
	a.said.Add(live)
	a.hasText = a.hasText || live.Text != "" || live.Audio != nil || len(live.Parts)+len(a.notes) > 0
	return live
}

func (a *answer) addMedia(c *content, live *model.Delta) {
	if c.Audio != nil {
		var err error
		live.Audio, err = a.sound.read(c.Audio)
		a.spoil("the sound", err)
	}
	for _, url := range c.pictures() {
		picture, err := readPicture(url)
		if a.spoil("a picture", err); err == nil {
			live.Parts = append(live.Parts, model.Image{Media: picture})
		}
	}
}

// spoil notes media that cannot be read. The answer is read on, for what it cost, and is
// not bought again.
func (a *answer) spoil(what string, err error) {
	if err != nil && a.spoiled == nil {
		a.spoiled = failure(model.ErrBadResponse, "%s in the answer cannot be read: %v", what, err)
		a.spoiled.Retryable = false
	}
}

// check finds the failures that come with no error object.
func (a *answer) check() error {
	if a.outcome.FinishReason == model.FinishError {
		return failure(model.ErrUnavailable, "the provider failed while answering, and gave no reason")
	}
	if a.sound.rest != "" {
		a.spoil("the sound", io.ErrUnexpectedEOF)
	}
	if a.spoiled != nil {
		return a.spoiled
	}
	if a.outcome.FinishReason == "" && !a.hasText && len(a.calls.list) == 0 && a.refusal.Len() == 0 {
		return failure(model.ErrUnavailable, "the response holds no answer")
	}
	return nil
}

// fill sets resp to what has arrived. After an error the tool calls are left
// out: their arguments may be cut off, and nobody must run them.
func (a *answer) fill(resp *model.Response, err error) {
	a.said.Add(model.Delta{Parts: a.notes})
	a.said.Add(model.Delta{Parts: a.reasoning.parts()})
	if err == nil {
		a.said.Add(model.Delta{Parts: a.calls.parts()})
	}
	*resp = a.said.Response()
	resp.Outcome = a.outcome
	resp.Refusal = a.refusal.String()
	switch {
	case !a.sent:
	case a.unbilled:
		resp.Usage = model.Usage{ModelCalls: 1, Cost: free}
	default:
		resp.Usage = a.usage.typed()
	}
}
