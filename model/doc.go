// Package model is the provider-neutral vocabulary of a model call: messages, requests,
// responses, usage and errors. Package openrouter has the real clients, and package
// middleware puts layers around any.
//
// # Chats
//
// A [Chat] answers a [Request], and a test's fake is one function ([ChatFunc]):
//
//	resp, err := chat.Complete(ctx, model.Request{Messages: []model.Message{model.User("Hello")}})
//	fmt.Println(resp.Message.Text(), resp.Usage.Cost)
//
// A [Message] is a list of [Part] values: text, [Media], tool calls and so on. A Chat that is
// also a [Streamer] delivers its answer in pieces, which [Collect] puts together again.
//
// # Other calls
//
// An [Operation] is any other call that returns its result: an [Embedder], [Reranker],
// [Completer], [ImageMaker], [Speaker] or [Transcriber]. [Stream] shows one as it is made,
// and [FanOut] makes many at once.
//
// A [Remote] starts a job that outlasts the call: a [VideoMaker] or a [Batcher]. [Wait] polls
// the job, and [Await] makes an Operation of starting and waiting.
//
// # Cost and failure
//
// Money is [USD], an exact decimal. [Usage] holds what was billed, and counts the calls whose
// cost is unknown beside it instead of taking them as free.
//
// A call that fails at the service is an [*Error], which matches its [ErrorKind] by errors.Is.
// [Preflight] finds out beforehand, at no cost, whether a model can honour a request.
//
// # Writing an adapter
//
// Only the author of a client needs the rest. It takes each attempt through the gate of its
// run with [BeginAttempt] or [BeginCall], and puts [Replay] or [ReplayCall] around all the
// attempts of a call. For a job it has [StartJob], [BuyJob] and [EndJob].
package model
