package library

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileBytes = 1 << 20

var (
	newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

	errNotText = errors.New("it is not text; save it as UTF-8")
)

// readText returns a file as UTF-8 with plain newlines. The file must be UTF-8, or
// UTF-16 with a byte order mark. The error does not name it.
func readText(folder fs.FS, name string) (string, error) {
	file, err := folder.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if len(data) > maxFileBytes {
		return "", fmt.Errorf("it is larger than %d MB", maxFileBytes>>20)
	}
	data, _, err = transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	// Some binary files are valid UTF-8 by chance.
	if err != nil || bytes.IndexByte(data, 0) >= 0 || bytes.HasPrefix(data, []byte("%PDF-")) {
		return "", errNotText
	}
	return newlines.Replace(string(data)), nil
}
