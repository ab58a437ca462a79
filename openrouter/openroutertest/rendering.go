package openroutertest

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"reflect"
	"strings"

	"github.com/agentmesh/agentmesh/model"
)

// rendering is the body of an answer that is no chat's, in the pieces between which a
// fault may strike.
type rendering struct {
	contentType string
	// early pieces are sent even if the answer goes wrong, and the last only if not.
	early []string
	last  string
	// failure returns what takes the place of the last piece after an error.
	failure func(*apiError) string
	// billedLate says that only a finished answer is billed.
	billedLate bool
}

// jsonRendering is an answer in one piece, behind the padding that the service sends.
func jsonRendering(g *generation, body object) rendering {
	return rendering{contentType: contentJSON, early: []string{"\n         \n"}, last: encode(body), failure: func(e *apiError) string {
		return encode(object{"error": e, "usage": g.usage()})
	}}
}

func sseData(v any) string { return "data: " + encode(v) + "\n\n" }

const sseDone = "data: [DONE]\n\n"

func (b rendering) deliver(w *responder, g *generation, bill func()) {
	var fault any
	if g.Fault != nil {
		fault = reflect.Indirect(reflect.ValueOf(g.Fault)).Interface()
	}
	wait := func() bool {
		awake := w.sleep(g.Delay)
		g.cancelled.Store(!awake)
		return awake
	}
	if !b.billedLate {
		if bill(); !wait() {
			return
		}
	}
	switch fault.(type) {
	case HTTPError, Raw:
		if b.billedLate {
			bill()
		}
		g.Fault.serve(w, g)
		return
	}
	w.Header().Set("X-Generation-Id", g.id)
	w.Header().Set("Content-Type", b.contentType)
	for _, piece := range b.early {
		w.send(piece)
	}
	if b.billedLate {
		if !wait() {
			return
		}
		bill()
	}
	b.end(w, g, fault)
}

func (b rendering) end(w *responder, g *generation, fault any) {
	switch f := fault.(type) {
	case nil:
		w.send(b.last)
	case ErrorInBody:
		w.send(b.failure(failure(cmp.Or(f.Status, http.StatusBadGateway), f.Message, g.Provider, f.ProviderMessage)))
	case NullChoices:
		w.send(map[string]string{contentJSON: "{}", contentStream: sseDone}[b.contentType])
	case Silence:
		w.send("")
		for f.KeepAlive > 0 && w.sleep(f.KeepAlive) {
			w.send(map[string]string{contentJSON: "\n", contentStream: ": OPENROUTER PROCESSING\n\n"}[b.contentType])
		}
		<-w.ctx.Done()
		g.cancelled.Store(true)
	default:
		w.send(b.last[:len(b.last)/2])
		// Raw sound has no end marker, so only the connection can tell that it was cut.
		if _, cut := f.(Cut); !cut || strings.HasPrefix(b.contentType, "audio/") {
			panic(http.ErrAbortHandler)
		}
	}
}

// mediaAt reads a data URL, and leaves any other a URL.
func mediaAt(url string) model.Media {
	if rest, ok := strings.CutPrefix(url, "data:"); ok {
		mime, encoded, _ := strings.Cut(rest, ";base64,")
		if data, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			return model.Media{MIME: mime, Data: data}
		}
	}
	return model.Media{URL: url}
}
