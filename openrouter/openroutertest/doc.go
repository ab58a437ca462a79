// Package openroutertest is a stand-in for OpenRouter, for tests and for
// programs that must run without a key.
//
// It is an HTTP server on loopback, so the real client runs against it with
// its encoding, streaming, retries and accounting:
//
//	srv := openroutertest.Start(t)
//	srv.Script(openroutertest.Call("search", `{"text":"Go"}`), openroutertest.Say("Found it."))
//	chat := srv.Client() // or openrouter.New(srv.Config())
//
// The server never invents a chat's answer. Replies come from one of three places:
//
//   - [Server.Script] queues them, for a conversation whose order is known.
//   - [Server.Handle] computes them from the request, for concurrent work.
//   - [WithReplay] reads them from a file that [WithRecording] wrote.
//
// A [Reply] is served plain or as a stream, as the request asks, and priced
// from the catalog ([Models]). A [Fault] makes it go wrong in one of the ways
// that the service does. Afterwards, [Server.Requests] has what was sent and
// [Server.Billed] what it cost.
//
// Embeddings, ranks, pictures, speech and transcripts are made up from the request,
// unless [Server.ScriptOperations] or [Server.HandleOperations] gives a [Result].
// Videos and batches complete at their first poll, unless [Server.ScriptJobs] gives a [Job].
//
// The server refuses what OpenRouter and its providers are known to refuse,
// such as a tool call without a result, an unknown provider key or a lost
// reasoning signature. It follows OpenRouter's specification and recorded
// traffic, and shares no wire code with the client. Passing here makes a
// request likely to be accepted there; it does not prove it.
package openroutertest
