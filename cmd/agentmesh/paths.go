package main

import (
	"os"
	"path/filepath"
	"slices"
)

// realPath makes a path absolute and, if it exists, free of links.
func realPath(path string) string {
	// Links come first: ".." after one is not what it is in the text.
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	if cwd, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		return filepath.Join(realPath(cwd), path)
	}
	return filepath.Clean(path)
}

func realFolders(dirs []string) (all []string, _ error) {
	for _, dir := range dirs {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() {
			return nil, failf(exitUsage, "%q cannot be granted: there is no such folder", dir)
		}
		if path := realPath(dir); !slices.Contains(all, path) {
			all = append(all, path)
		}
	}
	return all, nil
}

// ownFolders are those that a workflow file may read with no grant. A pipe has no folder.
func ownFolders(path string) []string {
	if !isRegular(path) {
		return []string{realPath(".")}
	}
	return []string{realPath(filepath.Dir(path)), realPath(".")}
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func below(outer, inner string) bool {
	rel, err := filepath.Rel(outer, inner)
	return err == nil && filepath.IsLocal(rel)
}

func within(folders []string, path string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return below(folder, path) })
}

// beyond returns the paths that are in none of the folders, in order and each once.
func beyond(folders, paths []string) []string {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	return slices.DeleteFunc(paths, func(path string) bool { return within(folders, path) })
}
