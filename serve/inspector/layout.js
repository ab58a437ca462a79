// Where the nodes and edges of a graph stand, from left to right. dagre decides that.

import { graphlib, layout } from "./lib/dagre.esm.js";

export const START = "(start)";
export const END = "(end)";

const HEIGHT = 48;
const NARROWEST = 136;
const TERMINAL = 14;
const MARGIN = 16;
const LONGEST_LABEL = 28;
/** How far below its node an edge reaches that leads back to it. */
const LOOP = 16;

export const isTerminal = (name) => name === START || name === END;
export const labelOf = (name) => ([...name].length > LONGEST_LABEL ? [...name].slice(0, LONGEST_LABEL - 1).join("") + "…" : name);

/** dagre would hold up the page for long, or run out of stack, with more nodes or more columns passed by edges. */
const MOST_NODES = 1200;
const MOST_PASSES = 5000;

function isTooLarge(edges) {
	const onward = Map.groupBy(edges, (edge) => edge.from);
	if (onward.size > MOST_NODES) return true;
	const columns = new Map();
	const column = (name) => {
		if (!columns.has(name)) {
			columns.set(name, 0); // which ends a loop
			columns.set(name, (onward.get(name) ?? []).reduce((most, edge) => Math.max(most, column(edge.to) + 1), 0));
		}
		return columns.get(name);
	};
	column(START);
	return edges.reduce((sum, edge) => sum + Math.abs(column(edge.from) - column(edge.to)), 0) > MOST_PASSES;
}

const pictures = new WeakMap();

/** Returns the nodes with their centres and sizes, the edges with their paths, and the extent of it all, or null if it is too large. */
export function pictureOf(edges) {
	if (!pictures.has(edges)) pictures.set(edges, isTooLarge(edges) ? null : arrange(edges));
	return pictures.get(edges);
}

function arrange(edges) {
	const ruler = new OffscreenCanvas(1, 1).getContext("2d");
	ruler.font = "600 13px " + getComputedStyle(document.body).fontFamily;
	const graph = new graphlib.Graph({ multigraph: true }).setGraph({ rankdir: "LR", nodesep: 14, edgesep: 24, ranksep: 48, marginx: 24 });
	// dagre keys objects by a node's id, so it is not given names such as "constructor".
	const ids = new Map([...new Set([START, ...edges.flatMap((edge) => [edge.from, edge.to])])].map((name, i) => [name, "n" + i]));
	for (const [name, id] of ids) {
		const width = Math.max(Math.ceil(ruler.measureText(labelOf(name)).width) + 48, NARROWEST);
		graph.setNode(id, isTerminal(name) ? { name, width: TERMINAL, height: TERMINAL } : { name, width, height: HEIGHT });
	}
	// dagre puts the last of a fork's targets on top.
	edges.toReversed().forEach((edge, i) => graph.setEdge(ids.get(edge.from), ids.get(edge.to), { ...edge }, "e" + i));
	layout(graph);

	const nodes = graph.nodes().map((id) => graph.node(id));
	const columns = new Map();
	for (const { x, width } of nodes) columns.set(x, Math.max(columns.get(x) ?? 0, width));
	const routes = graph.edges().map((e) => ({ ...graph.edge(e), ...route(graph.edge(e).points, graph.node(e.v), graph.node(e.w), columns) }));
	// The height that dagre gives leaves out the edges.
	const levels = [...nodes.flatMap(({ y, height }) => [y - height / 2, y + height / 2]), ...routes.flatMap((edge) => edge.levels)];
	const top = Math.min(...levels) - MARGIN;
	return { nodes, names: new Set(ids.keys()), edges: routes, top, width: graph.graph().width, height: Math.max(...levels) + MARGIN - top };
}

/** Returns the path of an edge, and the heights that it reaches. It is level as it passes a column of nodes. */
function route(points, from, to, columns) {
	if (from === to) {
		const y = from.y + from.height / 2;
		return { d: `M${from.x + 14} ${y}v${LOOP - 8}q0 8 -8 8h-12q-8 0 -8 -8v${9 - LOOP}`, levels: [y + LOOP] };
	}
	const onward = Math.sign(to.x - from.x);
	// An edge that leads back keeps clear of the one that leads onward between the same sides.
	const shift = onward > 0 ? 0 : points[1].y < from.y ? -13 : 13;
	const side = (x, width, toward) => x + (toward * width) / 2;
	// Of dagre's points, every second is in a column.
	const passes = points.slice(2, -2).flatMap(({ x, y }, i) => (i % 2 ? [] : [-onward, onward].map((end) => ({ x: side(x, columns.get(x) ?? 0, end), y }))));
	const way = [{ x: side(from.x, from.width, onward), y: from.y + shift }, ...passes, { x: side(to.x, to.width + 14, -onward), y: to.y + shift }];
	const bends = way.slice(1).map(({ x, y }, i) => `C${(x + way[i].x) / 2} ${way[i].y} ${(x + way[i].x) / 2} ${y} ${x} ${y}`);
	return { d: `M${way[0].x} ${way[0].y}${bends.join("")}h${6 * onward}`, levels: way.map(({ y }) => y) };
}
