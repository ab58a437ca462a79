package workflow

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/agentmesh/agentmesh/internal/strict"
)

// source is where a workflow and the files that it names are.
type source interface {
	read(name string) ([]byte, error)
	stat(name string) (fs.FileInfo, error)
	// find returns the name of the file that the file from calls ref.
	find(from, ref string) (string, error)
}

type disk struct{}

func (disk) read(name string) ([]byte, error) { return readFile(os.Open(name)) }

func (disk) stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

func (disk) find(from, ref string) (string, error) {
	if ref = filepath.FromSlash(slashed(ref)); filepath.IsAbs(ref) {
		return ref, nil
	}
	return filepath.Join(filepath.Dir(from), ref), nil
}

type tree struct{ fs.FS }

func (t tree) read(name string) ([]byte, error) { return readFile(t.Open(name)) }

func (t tree) stat(name string) (fs.FileInfo, error) { return fs.Stat(t.FS, name) }

func (tree) find(from, ref string) (string, error) {
	name := path.Join(path.Dir(from), slashed(ref))
	if path.IsAbs(ref) || !fs.ValidPath(name) {
		return "", fmt.Errorf("%q is outside the file system that the workflow is loaded from", ref)
	}
	return name, nil
}

type text []byte

func (t text) read(string) ([]byte, error) { return t, nil }

func (text) stat(string) (fs.FileInfo, error) { return nil, fs.ErrNotExist }

func (text) find(string, string) (string, error) {
	return "", errors.New("a workflow that is loaded from bytes has no folder, and can name no file; use LoadFile or LoadFS")
}

// readNamed reads a file that another names. To open a pipe or a terminal could wait for ever.
func readNamed(from source, name string) ([]byte, error) {
	if info, err := from.stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not an ordinary file", name)
	}
	return from.read(name)
}

// slashed lets a file from Windows load anywhere.
func slashed(ref string) string { return strings.ReplaceAll(ref, `\`, "/") }

// readFile reads no more of an oversized file than shows that it is.
func readFile(f fs.File, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, strict.MaxBytes+1))
}
