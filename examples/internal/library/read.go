package library

import (
	"bytes"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readText returns a file as UTF-8 with plain newlines, or false if it is
// unreadable, oversized or binary.
func readText(folder fs.FS, name string) (string, bool) {
	file, err := folder.Open(name)
	if err != nil {
		return "", false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil || len(data) > maxFileBytes {
		return "", false
	}

	// A byte order mark settles the encoding. Without one, what is not UTF-8 was
	// most likely saved by an older Windows program.
	var unmarked transform.Transformer = transform.Nop
	if !utf8.Valid(data) {
		unmarked = charmap.Windows1252.NewDecoder()
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unmarked), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF-")) {
		return "", false
	}
	return newlines.Replace(string(data)), true
}
