package library

import (
	"io/fs"
	"strings"

	"github.com/agentmesh/agentmesh/internal/plain"
)

const maxFileMB = 1

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// readText returns a file as UTF-8 with plain newlines. The error does not name it.
func readText(folder fs.FS, name string) (string, error) {
	file, err := folder.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := plain.Read(file, maxFileMB)
	return newlines.Replace(text), err
}
