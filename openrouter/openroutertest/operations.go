package openroutertest

import "net/http"

// operations is the server's part for the calls that are no chat and answer at once.
type operations struct{}

func (*operations) route(*Server, *http.ServeMux) {}

func operationModels() []Model { return nil }
