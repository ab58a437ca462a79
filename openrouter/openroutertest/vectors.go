package openroutertest

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/agentmesh/agentmesh/model"
)

const madeUpDimensions = 512

// wordVector hashes the words of text, and each of media, into a vector of length 1.
// Inputs that share words are near each other, and a long word counts for more.
func wordVector(dimensions int, text string, media ...model.Media) []float32 {
	sums := make([]float64, dimensions)
	add := func(feature []byte, weight float64) {
		h := fnv.New32a()
		_, _ = h.Write(feature)
		sums[int(h.Sum32()>>1)%dimensions] += weight
	}
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	for _, word := range words {
		add([]byte(strings.TrimSuffix(word, "s")), math.Pow(float64(min(len(word), 6)), 2))
	}
	for _, m := range media {
		add(append([]byte(m.URL), m.Data...), 64)
	}
	if len(words)+len(media) == 0 {
		add([]byte(text), 1)
	}
	var total float64
	for _, sum := range sums {
		total += sum
	}
	vector := make([]float32, dimensions)
	for i, sum := range sums {
		vector[i] = float32(math.Sqrt(sum / total))
	}
	return vector
}

// item is an input to embed or a document to rank: a string, or an object with media.
type item struct {
	text  string
	media []model.Media
}

func (i *item) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &i.text)
	}
	type inline struct{ URL, Data string }
	var wire struct {
		Text, Image string
		Content     []struct {
			Text  string
			Image inline `json:"image_url"`
			Audio inline `json:"input_audio"`
			Video inline `json:"input_video"`
			File  inline `json:"input_file"`
		}
	}
	err := json.Unmarshal(data, &wire)
	texts, urls := []string{wire.Text}, []string{wire.Image}
	for _, part := range wire.Content {
		texts, urls = append(texts, part.Text), append(urls, part.Image.URL, part.Audio.Data, part.Video.Data, part.File.Data)
	}
	i.text = strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), "\n")
	for _, url := range urls {
		if url != "" {
			i.media = append(i.media, mediaAt(url))
		}
	}
	return err
}

type items []item

func (list *items) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]item)(list))
}

func (list items) read(op *Operation) (err error) {
	if len(list) == 0 {
		err = errors.New("at least one input or document is required")
	}
	for _, i := range list {
		op.Inputs, op.Media = append(op.Inputs, i.text), append(op.Media, i.media...)
		if i.text == "" && i.media == nil {
			err = errors.New("an input or a document is empty")
		}
	}
	return err
}

func (list items) tokens() (n int) {
	for _, i := range list {
		n += tokens(len(i.text)) + mediaTokens*len(i.media)
	}
	return n
}

// bareModel is how the answers to these two name their model.
func bareModel(g *generation) string { return g.Model[strings.Index(g.Model, "/")+1:] }

type embedWork struct {
	Input      items  `json:"input"`
	Dimensions int    `json:"dimensions"`
	Encoding   string `json:"encoding_format"`
}

func (e *embedWork) read(op *Operation) error {
	if e.Dimensions < 0 || e.Dimensions > 1<<14 {
		return errors.New("dimensions is out of range")
	}
	return e.Input.read(op)
}

func (e *embedWork) perform(_ *Operation, result *Result) {
	result.PromptTokens = cmp.Or(result.PromptTokens, e.Input.tokens())
	if result.Vectors == nil {
		for _, i := range e.Input {
			result.Vectors = append(result.Vectors, wordVector(cmp.Or(e.Dimensions, madeUpDimensions), i.text, i.media...))
		}
	}
}

func (e *embedWork) render(g *generation, result *Result) rendering {
	data := make([]object, len(result.Vectors))
	for i, vector := range result.Vectors {
		data[i] = object{"object": "embedding", "index": i, "embedding": vector}
		if e.Encoding == "base64" {
			data[i]["embedding"], _ = binary.Append([]byte{}, binary.LittleEndian, vector)
		}
	}
	return jsonRendering(g, object{"object": "list", "id": g.id, "model": bareModel(g), "provider": g.Provider, "data": data, "usage": g.usage()})
}

type rerankWork struct {
	Query     string `json:"query"`
	Documents items  `json:"documents"`
	Top       int    `json:"top_n"`
}

func (r *rerankWork) read(op *Operation) error {
	if op.Text = r.Query; r.Query == "" || r.Top < 0 {
		return errors.New("a query is required, and top_n must be positive")
	}
	return r.Documents.read(op)
}

func (r *rerankWork) perform(_ *Operation, result *Result) {
	result.PromptTokens = cmp.Or(result.PromptTokens, r.Documents.tokens()+len(r.Documents)*tokens(len(r.Query)))
	if result.Ranks != nil {
		return
	}
	// So many that words hardly ever collide, which makes it the better judge.
	const dimensions = 1 << 14
	query := wordVector(dimensions, r.Query)
	for i, d := range r.Documents {
		rank := model.Rank{Index: i}
		for j, value := range wordVector(dimensions, d.text, d.media...) {
			rank.Score += float64(value) * float64(query[j])
		}
		result.Ranks = append(result.Ranks, rank)
	}
	slices.SortStableFunc(result.Ranks, func(a, b model.Rank) int { return cmp.Compare(b.Score, a.Score) })
	result.Ranks = result.Ranks[:min(len(result.Ranks), cmp.Or(r.Top, len(result.Ranks)))]
}

func (r *rerankWork) render(g *generation, result *Result) rendering {
	results := make([]object, len(result.Ranks))
	for i, rank := range result.Ranks {
		document := object{}
		if rank.Index >= 0 && rank.Index < len(r.Documents) {
			document["text"] = r.Documents[rank.Index].text
		}
		results[i] = object{"index": rank.Index, "relevance_score": rank.Score, "document": document}
	}
	return jsonRendering(g, object{"id": g.id, "model": bareModel(g), "provider": g.Provider, "results": results, "usage": g.usage()})
}
