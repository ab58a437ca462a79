// The trace as a tree with bars. Only the rows in view are in the document.

import { count, duration, plural } from "../format.js";
import { Component, createRef, html } from "../html.js";
import { dollars, Usage } from "../usage.js";
import { Icon, Price, toneOf } from "./widgets.js";

/** The height of a row, as in timeline.css. */
const ROW = 28;
const SPARE_ROWS = 6;
const PREVIEW = 120;

export function titleOf({ kind, name, event }) {
	if (kind === "item") return `item ${(event.index ?? 0) + 1} of ${event.count}`;
	if (kind === "retry") return `attempt ${event.attempt}`;
	if (kind === "undo") return "undo " + name;
	if (kind === "settled") return "cost settled: " + name;
	return name;
}

/** What a row says after its name. */
function previewOf(span) {
	if (span.draft && span.status === "running") return (span.draft.text || span.draft.reasoning).slice(-PREVIEW);
	const said = span.error || span.event.call?.arguments || span.text;
	if (said) return said.slice(0, PREVIEW);
	if (span.kind === "node" && span.pass > 1) return `visit ${span.pass}`;
	return span.event.model?.finish_reason === "tool_calls" ? "asks for tools" : "";
}

/** Lists the spans that are not folded away or, with a test, those that pass it and their ancestors. */
function flatten(spans, test, rows = []) {
	for (const span of spans) {
		const length = rows.push(span);
		if (test || !span.folded) flatten(span.children, test, rows);
		if (test && rows.length === length && !test(span)) rows.pop();
	}
	return rows;
}

/** Returns a round length of time that parts an axis into two to five. */
function tickOf(length) {
	const power = 10 ** Math.floor(Math.log10(length / 2));
	return Math.max([5, 2, 1].find((n) => n * power <= length / 2) * power, 1);
}

function Axis({ now, tick }) {
	// The last has no room for its label.
	const marks = Array.from({ length: Math.floor((0.88 * now) / tick) + 1 }, (_, i) => i * tick);
	const label = (ms) => (ms === 0 ? "0" : tick < 100 && ms < 1000 ? `${ms} ms` : `${count(ms / 1000)} s`);
	return html`<span class="track">${marks.map((ms) => html`<span style=${{ left: (100 * ms) / now + "%" }}>${label(ms)}</span>`)}</span>`;
}

/** The bill is from the journal, which also has the calls whose events were lost or never recorded. */
function Shortfall({ watch: { report, trace, caughtUp } }) {
	if (report.status === "running" || caughtUp?.updated !== report.updated) return null;
	const [billed, shown] = [Usage.of(report.usage), trace.root.usage];
	if (billed.calls <= shown.calls) return null;
	const cost = billed.cost > shown.cost && `, for ${dollars(billed.cost - shown.cost)}`;
	return html`<p class="notice">
		<${Icon} name="info" />The bill has ${plural(billed.calls - shown.calls, "model call")} more${cost}. A crash has lost those events, or no server saw them.
	</p>`;
}

export class Timeline extends Component {
	state = { top: 0, height: 0, query: "", onlyErrors: false };
	#list = createRef();
	#resizing = new ResizeObserver(() => this.#measure());
	#rows = [];
	/** Whether the list is scrolled to its end, where it stays as a run adds rows. */
	#atEnd = true;
	/** Whether the run was seen before its end, and so its last rows are to be seen too. */
	#live = false;
	#shown = null;

	componentDidMount() {
		this.#resizing.observe(this.#list.current);
	}

	componentWillUnmount() {
		this.#resizing.disconnect();
	}

	componentDidUpdate() {
		const list = this.#list.current;
		const { selected, report } = this.props.watch;
		this.#live ||= report.status === "running" || report.status === "paused";
		if (selected !== this.#shown) {
			this.#shown = selected;
			const top = this.#rows.indexOf(selected) * ROW;
			if (top >= 0) list.scrollTop = Math.min(Math.max(list.scrollTop, top + ROW - list.clientHeight), top);
			this.#measure();
		} else if (this.#atEnd && !selected && this.#live) {
			list.scrollTop = list.scrollHeight;
		}
	}

	#measure = () => {
		const { scrollTop: top, clientHeight: height, scrollHeight } = this.#list.current;
		this.#atEnd = top + height >= scrollHeight - ROW;
		this.setState({ top, height });
	};

	#select(span) {
		if (span) this.props.watch.select(span);
	}

	#fold(span, folded) {
		span.folded = folded;
		this.forceUpdate();
	}

	#press = (event) => {
		const rows = this.#rows;
		const at = rows.indexOf(this.props.watch.selected);
		const span = rows[at];
		const page = Math.floor(this.state.height / ROW);
		const to = { ArrowDown: at + 1, ArrowUp: at - 1, PageDown: at + page, PageUp: at - page, Home: 0, End: Infinity }[event.key];
		const branches = span?.children.length > 0;
		if (to !== undefined) this.#select(rows[Math.min(Math.max(to, 0), rows.length - 1)]);
		else if (event.key === "ArrowLeft" && branches && !span.folded) this.#fold(span, true);
		else if (event.key === "ArrowLeft") this.#select(span?.depth > 0 && span.parent);
		else if (event.key === "ArrowRight" && branches && span.folded) this.#fold(span, false);
		else if (event.key === "ArrowRight") this.#select(branches && rows[at + 1]);
		else return;
		event.preventDefault();
	};

	render({ watch }, { top, height, query, onlyErrors }) {
		const { trace, selected } = watch;
		const wanted = query.toLowerCase();
		const passes = (span) => (!onlyErrors || toneOf(span.status) === "failed") && `${titleOf(span)} ${previewOf(span)}`.toLowerCase().includes(wanted);
		const rows = (this.#rows = flatten(trace.root.children, (wanted || onlyErrors) && passes));
		const fit = Math.ceil(height / ROW);
		const first = Math.max(Math.min(Math.floor(top / ROW), rows.length - fit) - SPARE_ROWS, 0);
		const inView = rows.slice(first, first + fit + 2 * SPARE_ROWS);
		const now = Math.max(trace.now, 1);
		const tick = tickOf(now);
		return html`<section class="timeline" aria-label="Timeline" style=${{ "--tick": (100 * tick) / now + "%" }}>
			<header>
				<h2>Timeline</h2>
				<span class="quiet events">${plural(trace.lastID, "event")}</span>
				<input type="search" placeholder="Filter" aria-label="Filter the timeline" onInput=${(e) => this.setState({ query: e.target.value })} />
				<button aria-pressed=${onlyErrors} onClick=${() => this.setState({ onlyErrors: !onlyErrors })}>Errors</button>
			</header>
			<${Shortfall} watch=${watch} />
			<div class="row columns" aria-hidden="true">
				<span>Name</span><${Axis} now=${now} tick=${tick} />
				<span class="figure tokens">Tokens</span><span class="figure">Cost</span>
			</div>
			<div class="rows" role="tree" aria-label="Nodes, model calls and tools" tabindex="0" ref=${this.#list} onScroll=${this.#measure} onKeyDown=${this.#press}
				aria-activedescendant=${inView.includes(selected) ? "span-" + selected.id : undefined}>
				<div role="presentation" style=${{ height: rows.length * ROW + "px", paddingTop: first * ROW + "px" }}>
					${inView.map((span) => this.#row(span, span === selected, now, trace.resumed))}
				</div>
				${rows.length === 0 && html`<p class="quiet empty">${trace.lastID > 0 ? "Nothing to show." : "No events so far."}</p>`}
			</div>
		</section>`;
	}

	#row(span, selected, now, resumed) {
		const { kind, status, usage, began, children } = span;
		const length = (span.ended ?? now) - began;
		const tone = toneOf(status);
		const percent = (ms) => (100 * ms) / now + "%";
		// The time stands after its bar, or else before it, or else on its end.
		const side = began + length < 0.78 * now ? { left: percent(began + length) } : { right: began > 0.22 * now ? percent(now - began) : "-3px" };
		const toggle = (event) => (event.stopPropagation(), this.#fold(span, !span.folded));
		return html`<div key=${span.id} id="span-${span.id}" class="row kind-${kind} ${tone}" role="treeitem" aria-level=${span.depth + 1} aria-selected=${selected}
			aria-expanded=${children.length > 0 ? !span.folded : undefined} onClick=${() => this.#select(span)}>
			<span class="what" style=${{ "--depth": span.depth }}>
				<span class="twist" onClick=${children.length > 0 && toggle}>${children.length > 0 && html`<${Icon} name="chevron" />`}</span>
				<${Icon} name=${status === "running" ? "running" : kind} />
				<span class="name clip">${titleOf(span)}</span>
				${status !== "done" && status !== "running" && html`<span class="tag">${status}</span>`}
				${span.replayed && html`<span class="tag">taken over</span>`}
				<span class="preview clip">${previewOf(span)}</span>
			</span>
			<span class="track">
				${resumed !== null && html`<i class="resume" title="Last resumed here" style=${{ left: percent(resumed) }} />`}
				<i class="bar" style=${{ left: percent(began), width: percent(length) }} />
				<span class="figure time" style=${side}>${duration(length)}</span>
			</span>
			<span class="figure tokens">${usage.tokens > 0 && count(usage.tokens)}</span>
			<span class="figure cost">${(usage.calls > 0 || usage.cost !== 0n) && html`<${Price} usage=${usage} />`}</span>
		</div>`;
	}
}
