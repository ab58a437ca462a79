package workspace

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
	"sync"

	"github.com/agentmesh/agentmesh/run"
	"github.com/agentmesh/agentmesh/tool"
)

// EvidenceWritten is the kind of evidence that write_file and edit_file return.
// Its subject is "<root>/<path>", and its fields are the file's new "bytes" and
// "sha256".
const EvidenceWritten = "file_written"

type writeArgs struct {
	Root    string `json:"root,omitempty"`
	Path    string `json:"path" jsonschema_description:"Relative to the root"`
	Content string `json:"content"`
}

func (a writeArgs) where() (root, path string) { return a.Root, a.Path }

func (w *Workspace) writeTool() tool.Tool {
	return w.newTool("write_file", "Creates a file, with any folders that it needs, or replaces all of one.", tool.Write, w.write, tool.Idempotent())
}

func (w *Workspace) write(_ context.Context, p place, in writeArgs) (tool.Result, error) {
	if len(in.Content) > w.maxFile {
		return tool.Result{}, tooLarge(w.maxFile)
	}
	if strings.HasSuffix(in.Path, "/") {
		return tool.Result{}, errFolder
	}
	dir, name, err := p.openParent(true)
	if err != nil {
		return tool.Result{}, err
	}
	defer dir.Close()
	defer p.lock()()
	content := []byte(in.Content)
	if err := replace(dir, name, content); err != nil {
		return tool.Result{}, err
	}
	return written(p, content, fmt.Sprintf("Wrote %d bytes to %s.", len(content), p.resource())), nil
}

// writing belongs to the process, since two workspaces may be open on one folder.
var writing [64]sync.Mutex

// lock keeps other writers from p. It goes by the last name alone, which is the
// same from whichever root the file is reached.
func (p place) lock() (unlock func()) {
	name := strings.ToLower(path.Base(p.resource()))
	mu := &writing[crc32.ChecksumIEEE([]byte(name))%uint32(len(writing))]
	mu.Lock()
	return mu.Unlock
}

// replace gives a file new content in one step: a reader, or a crash, finds all
// of the old or all of the new.
func replace(dir *os.Root, name string, content []byte) error {
	mode := fs.FileMode(0o666)
	like, err := statRegular(dir, name)
	exists := err == nil
	if exists {
		mode = like.Mode().Perm()
	} else if errors.Is(err, fs.ErrNotExist) {
		like, err = dir.Stat(".")
	}
	if err != nil {
		return err
	}
	if mode&0o222 == 0 { // a rename would not notice
		return errors.New("the file is read-only")
	}

	draft := ".agentmesh-" + rand.Text()
	file, err := dir.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	giveTo(like, file.Chown)
	if _, err = file.Write(content); err == nil && exists {
		err = file.Chmod(mode) // undoes the umask
	}
	if err = cmp.Or(err, file.Sync(), file.Close()); err == nil {
		err = dir.Rename(draft, name)
	}
	if err != nil {
		_ = dir.Remove(draft) // the first error says more
	}
	return err
}

func written(p place, content []byte, text string) tool.Result {
	sum := sha256.Sum256(content)
	return tool.Result{Text: text, Evidence: []run.Evidence{{
		Kind: EvidenceWritten, Subject: p.resource(),
		Fields: map[string]string{"bytes": strconv.Itoa(len(content)), "sha256": hex.EncodeToString(sum[:])},
	}}}
}
