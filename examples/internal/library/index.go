// Package library searches the text files of a folder, for the examples' tools.
package library

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
)

const (
	maxHits        = 5
	maxFolderBytes = 32 << 20
)

// Hit is a passage of a file.
type Hit struct {
	// File is relative to the folder, and Line is where Text begins.
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

// Index holds the passages of a folder. It is safe for concurrent use.
type Index struct {
	// Files counts the files that were read.
	Files int
	// Skipped names each file that was not, and says why: it is not valid text, or
	// is oversized, unreadable or a link. Hidden files are in neither.
	Skipped []error

	passages []Hit
	bytes    int
	postings map[string][]posting
}

// posting says how often a passage has some term.
type posting struct{ passage, count int }

// Open reads the text files in and below dir. What it reads may be sent to a
// model, so it leaves hidden files alone and follows no link.
func Open(ctx context.Context, dir string) (*Index, error) {
	index, err := read(ctx, dir)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("cannot search the folder %q: %w", dir, err)
	}
	return index, nil
}

func read(ctx context.Context, dir string) (*Index, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()

	x := &Index{postings: map[string][]posting{}}
	err = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular():
			x.addFile(root.FS(), name)
		case err != nil || !entry.IsDir():
			x.skip(name, cmp.Or(err, errors.New("it is a link or a special file")))
		}
		if x.bytes > maxFolderBytes {
			return fmt.Errorf("it has more than %d MB of text; name a smaller one", maxFolderBytes>>20)
		}
		return ctx.Err()
	})
	if err == nil && len(x.passages) == 0 {
		err = errors.New("it has no text outside hidden files")
		if len(x.Skipped) > 0 {
			// Not %w, or Open would take a file's error for the folder's.
			err = fmt.Errorf("it has no text (files skipped: %d, such as %s)", len(x.Skipped), x.Skipped[0].Error())
		}
	}
	return x, err
}

func (x *Index) skip(name string, why error) {
	x.Skipped = append(x.Skipped, fmt.Errorf("%q: %w", name, why))
}

func (x *Index) addFile(folder fs.FS, name string) {
	text, err := readText(folder, name)
	if err != nil {
		x.skip(name, err)
		return
	}
	x.Files++
	for _, passage := range split(name, text) {
		for term, count := range countTerms(passage.Text) {
			x.postings[term] = append(x.postings[term], posting{len(x.passages), count})
		}
		x.passages = append(x.passages, passage)
		x.bytes += len(passage.Text)
	}
}

// Passages returns all the passages, in the order of their files.
func (x *Index) Passages() []Hit { return slices.Clone(x.passages) }

// Find returns the few passages that fit query best, the best first.
func (x *Index) Find(ctx context.Context, query string) ([]Hit, error) {
	var terms []string
	for _, word := range words(query) {
		terms = append(terms, termsOf(word)...)
	}
	slices.Sort(terms)

	scores := map[int]float64{}
	for _, term := range slices.Compact(terms) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		for _, p := range x.postings[term] {
			scores[p.passage] += x.score(p, len(x.postings[term]))
		}
	}
	ranked := slices.SortedFunc(maps.Keys(scores), func(a, b int) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a, b))
	})
	hits := make([]Hit, min(len(ranked), maxHits))
	for i := range hits {
		hits[i] = x.passages[ranked[i]]
	}
	return hits, nil
}

// score is BM25: a rare term counts for more, and repeating one or padding the
// passage gains little.
func (x *Index) score(p posting, passagesWithTerm int) float64 {
	const saturation, lengthPenalty = 1.2, 0.5
	all, with, count := float64(len(x.passages)), float64(passagesWithTerm), float64(p.count)
	rarity := math.Log(1 + (all-with+0.5)/(with+0.5))
	length := float64(len(x.passages[p.passage].Text)) / (float64(x.bytes) / all)
	return rarity * count / (count + saturation*(1-lengthPenalty+lengthPenalty*length))
}
