// The pipeline's graph, laid out once and coloured by the trace.

import { duration, plural } from "../format.js";
import { Component, createRef, html, memo } from "../html.js";
import { END, isTerminal, labelOf, pictureOf, START } from "../layout.js";
import { Icon, toneOf } from "./widgets.js";

/** A graph shrinks this far to fit, and scrolls beyond that. */
const SMALLEST_SCALE = 0.75;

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
	/** The element that was last brought into view, for the work and for the reader's choice. */
	#shown = new Map();

	componentDidMount() {
		this.#reveal(".terminal");
		this.componentDidUpdate();
	}

	/** In a graph that scrolls, the view goes along with the work, and with what the reader selects. */
	componentDidUpdate(_, before) {
		if (before && before.whole !== this.state.whole) {
			this.#shown.clear();
			this.#reveal(".terminal");
		}
		this.#reveal(".vertex:is(.running, .waiting)") || this.#reveal(".vertex.failed");
		this.#reveal(".vertex.selected");
	}

	#reveal(selector) {
		const frame = this.#frame.current;
		const element = frame?.querySelector(selector);
		if (element && element !== this.#shown.get(selector)) {
			this.#shown.set(selector, element);
			if (frame.matches(":hover")) return element;
			const [inner, outer] = [element, frame].map((e) => e.getBoundingClientRect());
			frame.scrollBy((inner.left + inner.right - outer.left - outer.right) / 2, (inner.top + inner.bottom - outer.top - outer.bottom) / 2);
		}
		return element;
	}

	render({ edges, watch }, { whole }) {
		const { trace } = watch;
		const picture = pictureOf(edges);
		if (!picture) return html`<p class="graph notice"><${Icon} name="info" />The graph is too large to draw. The timeline has its nodes.</p>`;
		const { top, width, height, nodes, names } = picture;
		const size = { maxWidth: width + "px", minWidth: whole ? 0 : width * SMALLEST_SCALE + "px", maxHeight: whole ? "60vh" : "none" };
		const lines = picture.edges.map((edge, i) => html`<${Edge} key=${i} d=${edge.d} kind=${edge.kind} look=${lookOf(edge, trace)} />`);
		const gone = trace.root.children.find((span) => span.kind === "node" && !names.has(span.name));
		return html`<section class="graph ${whole ? "whole" : ""}" aria-label="Graph">
			${gone && html`<p class="notice"><${Icon} name="info" />This is the graph as it is now. The run had another, with a node “${gone.name}”.</p>`}
			<div class="canvas" ref=${this.#frame}>
				<svg viewBox="0 ${top} ${width} ${height}" style=${size}>
					${["idle", "taken", "live"].map(
						(look) => html`<marker id="arrow-${look}" class=${look} markerUnits="userSpaceOnUse" markerWidth="7" markerHeight="8" refX="6" refY="4" orient="auto">
							<path d="M0 .5L7 4L0 7.5z" />
						</marker>`,
					)}
					<g>${lines.filter((line) => line.props.look === "idle")}</g>
					<g>${lines.filter((line) => line.props.look !== "idle")}</g>
					${nodes.map((node) => vertexOf(node, watch))}
				</svg>
			</div>
			<button class="bare" aria-pressed=${!!whole} aria-label="Show the whole graph" title="Show the whole graph" onClick=${() => this.setState({ whole: !whole })}>
				<${Icon} name="fit" />
			</button>
		</section>`;
	}
}

const lookOf = (edge, trace) => (!isTaken(edge, trace) ? "idle" : statusOf(edge.to, trace) === "running" ? "live" : "taken");

const Edge = memo(
	({ d, kind, look }) => html`<path class="edge edge-${kind} ${look}" d=${d} marker-end="url(#arrow-${look})"><title>${kind.replace("_", " ")}</title></path>`,
);

function vertexOf(node, watch) {
	const { name, x, y, width } = node;
	const status = statusOf(name, watch.trace);
	if (isTerminal(name)) return html`<circle class="terminal ${status}" cx=${x} cy=${y} r=${width / 2 - 2}><title>${name}</title></circle>`;

	const { visits, usage } = watch.trace.node(name);
	const last = visits.at(-1);
	const time = duration(visits.reduce((sum, visit) => sum + (visit.ended ?? watch.trace.now) - visit.began, 0));
	let note = status;
	if (status === "idle") note = "not reached";
	else if (usage.calls > 0 && (status === "done" || status === "running")) note = usage.price;
	else if (last.replayed) note = "taken over";
	else if (status === "done") note = time;
	const selected = watch.selected?.node?.name === name;
	return html`<${Vertex} node=${node} watch=${watch} status=${status} note=${note} time=${time} visits=${visits.length} last=${last} selected=${selected} />`;
}

const Vertex = memo(({ node: { name, x, y, width, height }, watch, status, note, time, visits, last, selected }) => {
	const select = () => last && watch.select(last);
	const press = (event) => (event.key === "Enter" || event.key === " ") && (event.preventDefault(), select());
	return html`<g
		class="vertex ${toneOf(status)} ${selected ? "selected" : ""}"
		transform="translate(${x - width / 2} ${y - height / 2})"
		role="button" aria-label="${name}: ${status}" aria-disabled=${!last} tabindex=${last ? 0 : -1} onClick=${select} onKeyDown=${press}>
		<title>${name}${last && `: ${plural(visits, "visit")}, ${time}`}</title>
		<rect class="halo" x="-3" y="-3" width=${width + 6} height=${height + 6} rx="11" />
		<rect width=${width} height=${height} rx="8" />
		<svg x="10" y="9" width="16" height="16"><${Icon} name=${toneOf(status)} /></svg>
		<text class="name" x="32" y="21.5">${labelOf(name)}</text>
		${visits > 1 && html`<text class="note visits" x="18" y="37">${visits}×</text>`}
		<text class="note" x="32" y="37">${note}</text>
	</g>`;
});
