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
	err := a.fillIn(ctx, &out, 0)
	return body{out.Bytes()}, err
}

// fillIn replaces the stand-ins that out has from that offset on.
func (a attachments) fillIn(ctx context.Context, out *bytes.Buffer, from int) error {
	if len(a) == 0 {
		return nil
	}
	text := bytes.Split(bytes.Clone(out.Bytes()[from:]), []byte(mark))
	size := out.Len() - from
	for _, m := range a {
		size += base64.StdEncoding.EncodedLen(len(m.Data))
	}
	out.Truncate(from)
	out.Grow(size)
	out.Write(text[0])
	for _, rest := range text[1:] {
		end := bytes.IndexByte(rest, '"')
		i, _ := strconv.Atoi(string(rest[:end])) // as base64 wrote it
		if err := writeBase64(ctx, out, a[i]); err != nil {
			return fmt.Errorf("reading the media: %w", err)
		}
		out.Write(rest[end:])
	}
	return nil
}

func writeBase64(ctx context.Context, out io.Writer, m model.Media) error {
	content, err := m.Open(ctx)
	if err != nil {
		return err
	}
	encoder := base64.NewEncoder(base64.StdEncoding, out)
	_, err = io.Copy(encoder, content)
	return errors.Join(err, encoder.Close(), content.Close())
}
