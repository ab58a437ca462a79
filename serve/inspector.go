package serve

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"time"
)

//go:embed inspector
var inspectorFiles embed.FS

// inspectorPolicy lets the page run its own files and speak to its own server, and nothing else.
// With trusted types and no policy for them, the browser refuses to parse any text as markup.
const inspectorPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// addInspector serves the page at the root, and its files below /inspector/.
func addInspector(mux *http.ServeMux) {
	const page = "inspector/index.html"
	_ = fs.WalkDir(inspectorFiles, "inspector", func(name string, entry fs.DirEntry, _ error) error { // what is embedded can be read
		if name == page {
			mux.Handle("GET /{$}", inspectorFile(name))
		} else if !entry.IsDir() {
			mux.Handle("GET /"+name, inspectorFile(name))
		}
		return nil
	})
}

func inspectorFile(name string) http.HandlerFunc {
	content, _ := inspectorFiles.ReadFile(name)
	tag := fmt.Sprintf(`"%x"`, sha256.Sum256(content))
	return func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Type", inspectorType(name))
		h.Set("Content-Security-Policy", inspectorPolicy)
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		// The browser asks each time, so that it never mixes the modules of two versions.
		h.Set("Cache-Control", "no-cache")
		h.Set("ETag", tag)
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

// inspectorType does not ask package mime, which goes by the machine's own tables.
func inspectorType(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js", ".mjs":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	}
	return "text/plain; charset=utf-8"
}
