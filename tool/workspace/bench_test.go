package workspace_test

import (
	"fmt"
	"strings"
	"testing"
)

const line = "The quick brown fox jumps over the lazy dog, and then rests...\r\n" // 64 bytes

func BenchmarkFile(b *testing.B) {
	for _, kib := range []int{1, 1 << 10, 8 << 10} {
		lines := kib << 10 / len(line)
		f := withFiles(b, map[string]string{"repo/a": strings.Repeat(line, lines) + "needle"})
		size := fmt.Sprint(kib, "KiB")
		f.bench(b, "read_first/"+size, "read_file", args{"path": "a"})
		f.bench(b, "read_last/"+size, "read_file", args{"path": "a", "offset": lines})
		f.bench(b, "edit_one/"+size, "edit_file", args{"path": "a", "old": "needle", "new": "needle"})
		f.bench(b, "edit_all/"+size, "edit_file", args{"path": "a", "old": "fox", "new": "fox", "all": true})
		f.bench(b, "search/"+size, "search_files", args{"path": "a", "pattern": "needle"})
	}
}

func BenchmarkTree(b *testing.B) {
	for _, files := range []int{10, 1000, 10_000} {
		f := withFiles(b, nil)
		for i := range files {
			f.put(fmt.Sprintf("repo/%d/%d", i%10, i), strings.Repeat(line, 16))
		}
		size := fmt.Sprint(files, "files")
		f.bench(b, "list_last/"+size, "list_files", args{"recursive": true, "skip": files})
		f.bench(b, "search/"+size, "search_files", args{"pattern": "needle"})
	}
}

func (f *fixture) bench(b *testing.B, title, name string, a args) {
	b.Run(title, func(b *testing.B) {
		for b.Loop() {
			if _, err := f.call(name, a); err != nil {
				b.Fatal(err)
			}
		}
	})
}
