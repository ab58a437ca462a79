package openrouter

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/agentmesh/agentmesh/internal/wirejson"
	"github.com/agentmesh/agentmesh/model"
)

// mark begins a stand-in. It is random and never sent, so no message can hold it.
var mark = rand.Text()

// attachments are the media of one message or request. The JSON encoder sees only
// stand-ins for them, since it would scan and copy base64 that needs no escaping.
type attachments []model.Media

// url returns what must be the JSON string for the URL of m, or for its data URL.
func (a *attachments) url(m model.Media) (string, error) {
	if m.Source() == model.SourceURL {
		return m.URL, m.Validate()
	}
	standIn, err := a.base64(m)
	return "data:" + bareType(m.MIME) + ";base64," + standIn, err
}

// base64 returns what must end a JSON string in place of the base64 of m.
func (a *attachments) base64(m model.Media) (string, error) {
	if err := m.Validate(); err != nil {
		return "", err
	}
	if m.Source() == model.SourceURL {
		return "", errors.New("the service takes this only as Data or from an Opener, and this library fetches no URL")
	}
	*a = append(*a, m)
	return mark + strconv.Itoa(len(*a)-1), nil
}

// encodeBody returns the JSON of a request that has the stand-ins of a.
func encodeBody[T any](ctx context.Context, request *T, a attachments) (body, error) {
	var out bytes.Buffer
	if err := wirejson.Write(&out, request); err != nil {
		return nil, fmt.Errorf("it cannot be written as JSON: %w", err)
	}
	var pieces body
	rest, err := a.cut(out.Bytes(), func(before []byte, m model.Media) (err error) {
		pieces, err = appendBase64(ctx, append(pieces, before), m)
		return err
	})
	return append(pieces, rest), err
}

// cut calls each for every stand-in of text, with what precedes it, and returns the rest.
func (a attachments) cut(text []byte, each func(before []byte, m model.Media) error) ([]byte, error) {
	for len(a) > 0 {
		before, after, found := bytes.Cut(text, []byte(mark))
		if !found {
			break
		}
		end := bytes.IndexByte(after, '"')
		i, _ := strconv.Atoi(string(after[:end])) // as base64 wrote it
		if err := each(before, a[i]); err != nil {
			return nil, err
		}
		text = after[end:]
	}
	return text, nil
}

// appendBase64 adds the content of m to b. Its base64 is the only copy that is made.
//
// An opener is read to its end before anything is sent, so that its failure is never
// taken for the connection's, after which a call may have been billed.
func appendBase64(ctx context.Context, b body, m model.Media) (_ body, err error) {
	if m.Source() == model.SourceData {
		return append(b, base64.StdEncoding.AppendEncode(nil, m.Data)), nil
	}
	content, err := m.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("opening the media: %w", err)
	}
	defer func() {
		if err = errors.Join(err, content.Close()); err != nil {
			err = fmt.Errorf("reading the media: %w", err)
		}
	}()
	out := &pieceWriter{done: b}
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	_, err = io.Copy(encoder, content)
	err = errors.Join(err, encoder.Close())
	return append(out.done, out.open), err
}

// pieceWriter takes bytes whose number is not known, and never moves them.
type pieceWriter struct {
	done body
	open []byte
}

func (w *pieceWriter) Write(p []byte) (int, error) {
	const largestPiece = 256 << 10
	if len(p) > cap(w.open)-len(w.open) {
		if len(w.open) > 0 {
			w.done = append(w.done, w.open)
		}
		w.open = make([]byte, 0, max(len(p), min(2*cap(w.open), largestPiece)))
	}
	w.open = append(w.open, p...)
	return len(p), nil
}
