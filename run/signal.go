package run

// Signal is an error that ends the whole run, such as an exhausted budget. Once
// raised it stays on the run, even if a node drops it. It is never retried,
// isolated, replaced by a fallback or shown to a model.
type Signal interface {
	error
	// Signal does nothing. It marks the type.
	Signal()
}
