package openrouter

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"strconv"
)

// mark begins a stand-in. It is random and never sent, so no message can hold it.
var mark = rand.Text()

// attachments are the files of one message. The JSON encoder sees only stand-ins for
// them, since it would scan and copy base64 that needs no escaping.
type attachments [][]byte

// standIn returns what must end the JSON string in place of data's base64.
func (a *attachments) standIn(data []byte) string {
	*a = append(*a, data)
	return mark + strconv.Itoa(len(*a)-1)
}

// fillIn replaces the stand-ins that out has from that offset on.
func (a attachments) fillIn(out *bytes.Buffer, from int) {
	if len(a) == 0 {
		return
	}
	text := bytes.Split(bytes.Clone(out.Bytes()[from:]), []byte(mark))
	size := out.Len() - from
	for _, data := range a {
		size += base64.StdEncoding.EncodedLen(len(data))
	}
	out.Truncate(from)
	out.Grow(size)
	out.Write(text[0])
	for _, rest := range text[1:] {
		end := bytes.IndexByte(rest, '"')
		i, _ := strconv.Atoi(string(rest[:end])) // as standIn wrote it
		out.Write(base64.StdEncoding.AppendEncode(out.AvailableBuffer(), a[i]))
		out.Write(rest[end:])
	}
}
