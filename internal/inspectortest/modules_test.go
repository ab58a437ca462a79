package inspectortest_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/agentmesh/agentmesh/model"
)

func TestMoneyAddsUpAsInGo(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	var sum model.Usage
	var costs []string
	for i := range 1000 {
		text := fmt.Sprintf("%d.%d", random.IntN(1000), random.Int64N(1e12))
		if i%3 == 0 {
			text = "-" + text
		}
		cost := model.MustUSD(text)
		sum, costs = sum.Add(model.Usage{Cost: cost}), append(costs, cost.String())
	}
	require.Equal(t, "$"+sum.Cost.String(), newDesk(t).open(asBoss).eval[string](script(`import("./inspector/usage.js").then(
		({ Usage }) => %s.reduce((sum, cost) => sum.add({ cost }), new Usage()).price)`, costs)))
}

func TestAStreamMayBeCutAnywhere(t *testing.T) {
	t.Parallel()
	const stream = ":\n\nid: 1\ndata: {\"text\":\"é😀\\ndata: 2\"}\n\ndata: {\"text\":\"b\"}\n\ndata: {\"text\":\"cut off"
	readings := newDesk(t).open(asBoss).eval[[][]string](script(`(async () => {
		const { batches } = await import("./inspector/sse.js");
		const bytes = new TextEncoder().encode(%s), readings = [];
		for (let size = 1; size <= bytes.length; size++) {
			const body = new ReadableStream({ start(sink) {
				for (let at = 0; at < bytes.length; at += size) sink.enqueue(bytes.slice(at, at + size));
				sink.close();
			} });
			readings.push((await Array.fromAsync(batches(body))).flat().map((event) => event.text));
		}
		return readings;
	})()`, stream))
	require.Len(t, readings, len(stream))
	for _, texts := range readings {
		require.Equal(t, []string{"é😀\ndata: 2", "b"}, texts)
	}
}

func TestLayingOutJSONChangesOnlyItsSpaces(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 1))
	leaves := []string{`9007199254740993`, `1.10`, `-1e400`, `null`, `""`, `"\\"`, `"\",[{:"`, `"\u0041"`, `{}`, `[]`}
	var value func(depth int) string
	value = func(depth int) string {
		switch n := random.IntN(4); {
		case depth == 0 || n == 0:
			return leaves[random.IntN(len(leaves))]
		case n == 1:
			return "[" + value(depth-1) + "," + value(depth-1) + "]"
		}
		return `{"twice":` + value(depth-1) + `,"twice":` + value(depth-1) + "}"
	}
	var documents []string
	for range 200 {
		documents = append(documents, value(4))
	}
	require.Equal(t, documents, newDesk(t).open(asBoss).eval[[]string](script(`import("./inspector/json.js").then(
		({ layOut }) => %s.map((text) => layOut(text).map(([, piece]) => piece).join("").replace(/\s/g, "")))`, documents)))
}
