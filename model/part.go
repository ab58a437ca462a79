package model

// Part is a piece of a message: a [Text], [Reasoning], [Image], [File],
// [Audio], [Video], [ToolCall], [ToolResult], [Citation] or [ParsedFile].
// Parts are held by value, not by pointer.
type Part interface{ partType() string }

// Text is plain text.
type Text struct {
	Text string `json:"text"`
	// Cache marks the prompt up to here for the provider's prompt cache.
	Cache Cache `json:"cache,omitempty"`
}

// Reasoning is what a model thought before it answered.
type Reasoning struct {
	// Text is for people to read. It is never sent back.
	Text string `json:"text,omitempty"`
	// Details is the provider's own record, signatures and encrypted blocks
	// included, as a JSON array. It goes back with the conversation: leave it
	// as it is.
	Details string `json:"details,omitempty"`
}

// Image is a picture.
type Image struct {
	Media
	// Detail is "auto", "low", "high" or "original".
	Detail string `json:"detail,omitempty"`
}

// File is a document, such as a PDF.
type File struct {
	Media
	Name string `json:"name,omitempty"`
	// ID names an upload at the service, in place of Media.
	ID string `json:"id,omitempty"`
}

// Audio is sound. OpenRouter takes it by no URL.
type Audio struct {
	Media
	// Transcript is what a model said in its own answer, and stands for the sound when
	// that goes back to it. Beside anybody else's sound it is for people, and is not sent.
	Transcript string `json:"transcript,omitempty"`
}

// Video is a film clip.
type Video struct{ Media }

// ToolCall is a model's request to run a tool.
type ToolCall struct {
	// ID is unique within a message, but may recur in a conversation.
	ID   string `json:"id"`
	Name string `json:"name"`
	// Arguments is JSON exactly as the model wrote it. Empty means {}.
	Arguments string `json:"arguments"`
}

// ToolResult answers a [ToolCall].
type ToolResult struct {
	CallID string
	Name   string
	Text   string
	// Media holds the images, files, audio and video that the tool returned.
	Media  []Part
	Status ToolStatus
}

// ToolStatus says what became of a tool call. The model sees only the result's
// text; the status is for programs.
type ToolStatus string

// What can become of a tool call.
const (
	// ToolOK means that the tool ran and succeeded.
	ToolOK ToolStatus = ""
	// ToolFailed means that the tool ran and returned an error or panicked.
	ToolFailed ToolStatus = "failed"
	// ToolInvalid means that the tool is unknown or the arguments are wrong.
	ToolInvalid ToolStatus = "invalid"
	// ToolDenied means that policy or an approver refused the call.
	ToolDenied ToolStatus = "denied"
	// ToolSkipped means that the tool did not run, because of another call.
	ToolSkipped ToolStatus = "skipped"
	// ToolInterrupted means that the run ended before the tool had finished,
	// or before it had begun.
	ToolInterrupted ToolStatus = "interrupted"
)

// Citation is a web source of an answer.
type Citation struct {
	URL     string `json:"url"`
	Title   string `json:"title,omitempty"`
	Excerpt string `json:"excerpt,omitempty"`
	// Start and End locate the claim in the answer. Both are often zero.
	Start int `json:"start,omitempty"`
	End   int `json:"end,omitempty"`
}

// ParsedFile is the service's reading of an attached file. It goes back with
// the conversation, so that parsing is paid for once.
type ParsedFile struct {
	Hash string `json:"hash"`
	Name string `json:"name,omitempty"`
	// Content is the service's own JSON: leave it as it is.
	Content string `json:"content,omitempty"`
}

func (Text) partType() string       { return "text" }
func (Reasoning) partType() string  { return "reasoning" }
func (Image) partType() string      { return "image" }
func (File) partType() string       { return "file" }
func (Audio) partType() string      { return "audio" }
func (Video) partType() string      { return "video" }
func (ToolCall) partType() string   { return "tool_call" }
func (ToolResult) partType() string { return "tool_result" }
func (Citation) partType() string   { return "citation" }
func (ParsedFile) partType() string { return "parsed_file" }
