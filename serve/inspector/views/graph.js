// The pipeline's graph, laid out once and coloured by the trace.

import { duration, plural } from "../format.js";
import { Component, createRef, html } from "../html.js";
import { arrange, END, isTerminal, labelOf, START } from "../layout.js";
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
		const { top, width, height, ...picture } = (this.#picture ??= arrange(edges));
		const size = { maxWidth: width + "px", minWidth: width * SMALLEST_SCALE + "px" };
		const lines = picture.edges.map((edge) => ({ ...edge, taken: isTaken(edge, trace) })).sort((a, b) => a.taken - b.taken);
		return html`<section class="graph" aria-label="Graph" ref=${this.#frame}>
			<svg viewBox="0 ${top} ${width} ${height}" style=${size}>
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
