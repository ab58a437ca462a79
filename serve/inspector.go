package serve

import "net/http"

func addInspector(*http.ServeMux) {}
