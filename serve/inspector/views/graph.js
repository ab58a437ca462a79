// The pipeline's graph, laid out once by dagre and coloured by the trace.

import { duration, plural } from "../format.js";
import { Component, createRef, html } from "../html.js";
import { graphlib, layout } from "../lib/dagre.esm.js";
import { Icon, toneOf } from "./widgets.js";

const START = "(start)";
const END = "(end)";
const HEIGHT = 48;
const NARROWEST = 136;
const TERMINAL = 14;
const LONGEST_LABEL = 28;
/** A graph shrinks this far to fit, and scrolls beyond that. */
const SMALLEST_SCALE = 0.75;

const isTerminal = (name) => name === START || name === END;
const labelOf = (name) => ([...name].length > LONGEST_LABEL ? [...name].slice(0, LONGEST_LABEL - 1).join("") + "…" : name);

function arrange(edges) {
	const ruler = new OffscreenCanvas(1, 1).getContext("2d");
	ruler.font = "600 13px " + getComputedStyle(document.body).fontFamily;
	const graph = new graphlib.Graph({ multigraph: true }).setGraph({ rankdir: "LR", nodesep: 14, edgesep: 24, ranksep: 48, marginx: 24, marginy: 16 });
	// dagre keys objects by a node's id, so it is not given names such as "constructor".
	const ids = new Map([...new Set(edges.flatMap((edge) => [edge.from, edge.to]))].map((name, i) => [name, "n" + i]));
	for (const [name, id] of ids) {
		const width = Math.max(Math.ceil(ruler.measureText(labelOf(name)).width) + 48, NARROWEST);
		graph.setNode(id, isTerminal(name) ? { name, width: TERMINAL, height: TERMINAL } : { name, width, height: HEIGHT });
	}
	edges.forEach((edge, i) => graph.setEdge(ids.get(edge.from), ids.get(edge.to), { ...edge }, "e" + i));
	layout(graph);
	return {
		...graph.graph(),
		nodes: graph.nodes().map((id) => graph.node(id)),
		edges: graph.edges().map((e) => ({ ...graph.edge(e), d: curve(graph.edge(e).points, graph.node(e.v), graph.node(e.w)) })),
	};
}

/** An edge that leads onward goes from side to side, and is level at each bend. Any other is rounded off. */
function curve(points, from, to) {
	const at = ({ x, y }) => `${x} ${y}`;
	if (to.x <= from.x) {
		const bends = points.slice(1, -1).map((p, i, inner) => {
			const next = inner[i + 1];
			return `Q${at(p)} ${at(next ? { x: (p.x + next.x) / 2, y: (p.y + next.y) / 2 } : points.at(-1))}`;
		});
		return `M${at(points[0])}${bends.join("")}`;
	}
	const first = { x: from.x + from.width / 2, y: from.y };
	const last = { x: to.x - to.width / 2 - 7, y: to.y };
	// Every second point is where the edge passes a column of nodes.
	const passes = points.slice(2, -2).flatMap(({ x, y }, i) => (i % 2 ? [] : [-1, 1].map((side) => ({ x: x + (side * NARROWEST) / 2, y }))));
	const way = [first, ...passes, last];
	const bends = way.slice(1).map((p, i) => `C${(p.x + way[i].x) / 2} ${way[i].y} ${(p.x + way[i].x) / 2} ${p.y} ${at(p)}`);
	return `M${at(first)}${bends.join("")}h6`;
}

function statusOf(name, trace) {
	if (name === START) return trace.lastID > 0 ? "done" : "idle";
	if (name === END) return trace.root.status === "completed" ? "done" : "idle";
	const { visits, undone } = trace.node(name);
	const status = visits.at(-1)?.status ?? "idle";
	return undone && status === "done" ? "undone" : status;
}

function isTaken({ from, to, kind }, trace) {
	const { visits, chosen } = trace.node(from);
	if (statusOf(to, trace) === "idle") return false;
	if (kind === "fallback") return visits.some((visit) => visit.status === "failed");
	if (kind !== "edge") return chosen.has(to);
	return from === START || visits.some((visit) => visit.status !== "running" && visit.status !== "waiting");
}

export class Graph extends Component {
	#frame = createRef();
	#picture;
	#active;

	/** In a graph that scrolls, the view goes along with the work. */
	componentDidUpdate() {
		const frame = this.#frame.current;
		const active = frame.querySelector(".vertex.running, .vertex.waiting");
		if (!active || active === this.#active || frame.matches(":hover")) return;
		this.#active = active;
		const [inner, outer] = [active, frame].map((element) => element.getBoundingClientRect());
		frame.scrollBy((inner.left + inner.right - outer.left - outer.right) / 2, (inner.top + inner.bottom - outer.top - outer.bottom) / 2);
	}

	render({ edges, watch }) {
		const { trace } = watch;
		const { width, height, ...picture } = (this.#picture ??= arrange(edges));
		const size = { maxWidth: width + "px", minWidth: width * SMALLEST_SCALE + "px" };
		const lines = picture.edges.map((edge) => ({ ...edge, taken: isTaken(edge, trace) })).sort((a, b) => a.taken - b.taken);
		return html`<section class="graph" aria-label="Graph" ref=${this.#frame}>
			<svg viewBox="0 0 ${width} ${height}" style=${size}>
				${["idle", "taken", "live"].map(
					(look) => html`<marker id="arrow-${look}" class=${look} markerUnits="userSpaceOnUse" markerWidth="7" markerHeight="8" refX="6" refY="4" orient="auto">
						<path d="M0 .5L7 4L0 7.5z" />
					</marker>`,
				)}
				${lines.map(({ d, kind, to, taken }) => {
					const look = !taken ? "idle" : statusOf(to, trace) === "running" ? "live" : "taken";
					return html`<path class="edge edge-${kind} ${look}" d=${d} marker-end="url(#arrow-${look})"><title>${kind.replace("_", " ")}</title></path>`;
				})}
				${picture.nodes.map((node) => html`<${Vertex} ...${node} watch=${watch} />`)}
			</svg>
		</section>`;
	}
}

function Vertex({ name, x, y, width, height, watch }) {
	const status = statusOf(name, watch.trace);
	if (isTerminal(name)) return html`<circle class="terminal ${status}" cx=${x} cy=${y} r=${width / 2 - 2}><title>${name}</title></circle>`;

	const { visits, usage } = watch.trace.node(name);
	const last = visits.at(-1);
	const time = visits.reduce((sum, visit) => sum + (visit.ended ?? watch.trace.now) - visit.began, 0);
	let note = status;
	if (status === "idle") note = "not reached";
	else if (usage.calls > 0 && (status === "done" || status === "running")) note = usage.price;
	else if (last.replayed) note = "taken over";
	else if (status === "done") note = duration(time);

	const select = () => last && watch.select(last);
	const press = (event) => (event.key === "Enter" || event.key === " ") && (event.preventDefault(), select());
	return html`<g
		class="vertex ${toneOf(status)} ${watch.selected?.node?.name === name ? "selected" : ""}"
		transform="translate(${x - width / 2} ${y - height / 2})"
		role="button" aria-label="${name}: ${status}" aria-disabled=${!last} tabindex=${last ? 0 : -1} onClick=${select} onKeyDown=${press}>
		<title>${name}${last && `: ${plural(visits.length, "visit")}, ${duration(time)}`}</title>
		<rect class="halo" x="-3" y="-3" width=${width + 6} height=${height + 6} rx="11" />
		<rect width=${width} height=${height} rx="8" />
		<svg x="10" y="9" width="16" height="16"><${Icon} name=${toneOf(status)} /></svg>
		<text class="name" x="32" y="21.5">${labelOf(name)}</text>
		<text class="note" x="32" y="37">${visits.length > 1 && `${visits.length}× · `}${note}</text>
	</g>`;
}
