package remote

import (
	"bytes"
	"cmp"
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentmesh/agentmesh/model"
)

// pictures are the types that providers take. Any other would fail the model's next turn.
var pictures = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// File returns what a model gets of a file: media, or else text. An empty file gives neither.
func File(name, mediaType string, data []byte) (_ model.Part, text string) {
	kind, _, _ := mime.ParseMediaType(mediaType)
	switch media := (model.Media{MIME: kind, Data: data}); {
	case len(data) == 0:
		return nil, ""
	case slices.Contains(pictures, kind):
		return model.Image{Media: media}, ""
	case strings.HasPrefix(kind, "audio/"):
		return model.Audio{Media: media}, ""
	case strings.HasPrefix(kind, "video/"):
		return model.Video{Media: media}, ""
	case kind == "application/pdf":
		return model.File{Media: media, Name: path.Base(cmp.Or(name, "document.pdf"))}, ""
	case utf8.Valid(data) && !bytes.Contains(data, []byte{0}):
		return nil, string(data)
	}
	return nil, strings.TrimSpace(fmt.Sprintf("[left out: %d bytes of %s] %s", len(data), cmp.Or(kind, "an unknown type"), name))
}
