package main

import (
	"fmt"
	"os"
	"strings"
	"testing/fstest"

	"github.com/agentmesh/agentmesh/agent"
	"github.com/agentmesh/agentmesh/tool/workspace"
)

const (
	linesAKilobyte = 20
	fillerLine     = "This is one line of fifty bytes, like the others.\n"
	needle         = "The needle is here."
)

// haystack is a file whose last line is last.
func haystack(kilobytes int, last string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(strings.Repeat(fillerLine, kilobytes*linesAKilobyte) + last + "\n")}
}

// inWorkspace has an agent take the steps in a folder of these files.
func inWorkspace(f *fixture, via way, files fstest.MapFS, steps ...step) (operation, error) {
	dir, err := scratchFolder(f)
	if err == nil {
		err = os.CopyFS(dir, files)
	}
	if err != nil {
		return nil, err
	}
	ws, err := workspace.Open(workspace.Config{Roots: []workspace.Root{{ID: "repo", Path: dir, Access: workspace.ReadWrite}}})
	if err != nil {
		return nil, err
	}
	f.onClose(ws.Close)
	return steppingVia(f, via, agent.Config{Tools: ws.Tools()}, agent.Task{}, steps...)
}

// searchFiles finds the last of many files of 1 KB, by a listing and by a search.
func searchFiles(f *fixture, via way, size int) (operation, error) {
	files, last := fstest.MapFS{}, ""
	for i := range size {
		last = fmt.Sprintf("%03d/%02d", i/50, i%50)
		files[last] = haystack(1, "")
	}
	files[last] = haystack(1, needle)
	return inWorkspace(f, via, files,
		step{"list_files", `{"recursive":true}`, last},
		step{"search_files", `{"pattern":"needle"}`, fmt.Sprintf("%s:%d:%s", last, linesAKilobyte+1, needle)})
}

func readLastLine(f *fixture, via way, kilobytes int) (operation, error) {
	return inWorkspace(f, via, fstest.MapFS{"large": haystack(kilobytes, needle)},
		step{"read_file", fmt.Sprintf(`{"path":"large","offset":%d}`, kilobytes*linesAKilobyte+1), needle})
}

// editFile changes a word and changes it back, which works only if both edits do.
// Each waits for the disk.
func editFile(f *fixture, via way, kilobytes int) (operation, error) {
	return inWorkspace(f, via, fstest.MapFS{"large": haystack(kilobytes, needle)},
		step{"edit_file", `{"path":"large","old":"needle","new":"thread"}`, "Replacements: 1."},
		step{"edit_file", `{"path":"large","old":"thread","new":"needle"}`, "Replacements: 1."})
}
