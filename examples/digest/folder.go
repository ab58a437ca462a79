package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"
)

// These keep a wrong folder from becoming a large bill.
const (
	maxDocuments = 200
	maxBytes     = 200_000
)

// list returns the files directly in a folder. It leaves out links, and hidden
// files such as .env, which should not go to a model.
func list(folder fs.FS) (names []string, err error) {
	entries, err := fs.ReadDir(folder, ".")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	if len(names) == 0 || len(names) > maxDocuments {
		return nil, fmt.Errorf("it has %d documents; choose a folder with 1 to %d", len(names), maxDocuments)
	}
	return names, nil
}

func read(folder fs.FS, name string) (string, error) {
	file, err := folder.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(data) > maxBytes:
		return "", fmt.Errorf("it is longer than %d bytes", maxBytes)
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("it is not UTF-8 text")
	case len(bytes.TrimSpace(data)) == 0:
		return "", errors.New("it is empty")
	}
	return string(data), nil
}
