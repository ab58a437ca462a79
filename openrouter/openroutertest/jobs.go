package openroutertest

import "net/http"

// jobs is the server's part for videos and batches.
type jobs struct{}

func (*jobs) route(*Server, *http.ServeMux) {}

func jobModels() []Model { return nil }
