// Small pieces that several views use.

import { get } from "../api.js";
import { Component, html } from "../html.js";

const RING = "M8 2.25a5.75 5.75 0 1 0 0 11.5 5.75 5.75 0 0 0 0-11.5";
const SHAPES = {
	running: "M8 2.25A5.75 5.75 0 1 1 2.25 8",
	waiting: RING + "M6.5 6v4M9.5 6v4",
	done: RING + "M5.5 8.2l1.8 1.8 3.2-3.7",
	failed: RING + "M6 6l4 4M10 6l-4 4",
	idle: RING,
	stopped: RING + "M5.5 8h5",
	info: RING + "M8 7.5v3M8 5.4v.1",
	node: "M4.5 3h7A1.5 1.5 0 0 1 13 4.5v7a1.5 1.5 0 0 1-1.5 1.5h-7A1.5 1.5 0 0 1 3 11.5v-7A1.5 1.5 0 0 1 4.5 3",
	pipeline: "M2 6h4v4H2zM10 2.5h4v4h-4zM10 9.5h4v4h-4zM6 8h2M10 4.5H8v7h2",
	agent: "M8 2.5a2.6 2.6 0 1 0 0 5.2 2.6 2.6 0 0 0 0-5.2M3 13.5c.5-4.6 9.5-4.6 10 0",
	model: "M8 2c.6 3.6 2.4 5.4 6 6-3.6.6-5.4 2.4-6 6-.6-3.6-2.4-5.4-6-6 3.6-.6 5.4-2.4 6-6",
	tool: "M5.5 4.5L2 8l3.5 3.5M10.5 4.5L14 8l-3.5 3.5",
	item: "M3 4.5h10M3 8h10M3 11.5h10",
	undo: "M5.5 3L2.5 6l3 3M2.5 6H10a3.5 3.5 0 0 1 0 7H7",
	retry: "M13 8a5 5 0 1 1-1.7-3.7L13 6M13 2.5V6H9.5",
	guardrail: "M8 2l5 2v4c0 3-2 5-5 6-3-1-5-3-5-6V4z",
	fork: "M4.5 2.5v11M4.5 10.5c0-3 7-1.5 7-5v-3M9.5 4.5l2-2 2 2",
	fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
	plus: "M8 3.5v9M3.5 8h9",
	chevron: "M6.5 4.5L10 8l-3.5 3.5",
	theme: RING + "M8 2.25v11.5M8 6l3-3M8 9l4.7-4.7M8 12l5.5-5.5",
};
const LIKE = { verification: "guardrail", settled: "model" };

export const Icon = ({ name }) =>
	html`<svg class="icon icon-${name}" viewBox="0 0 16 16" aria-hidden="true"><path d=${SHAPES[LIKE[name] ?? name]} /></svg>`;

const TONES = {
	running: "running",
	paused: "waiting",
	waiting: "waiting",
	completed: "done",
	done: "done",
	failed: "failed",
	invalid: "failed",
	denied: "failed",
	rejected: "failed",
	idle: "idle",
};

/** The status of a run or a span, as one of the few that have a colour and a shape. */
export const toneOf = (status) => TONES[status] ?? "stopped";

export const Status = ({ status }) => html`<span class="status ${toneOf(status)}"><${Icon} name=${toneOf(status)} />${status}</span>`;

export const Brand = () => html`<div class="brand"><img src="inspector/icon.svg" alt="" />agentmesh</div>`;

export const Section = ({ title, children }) => html`<section class="section"><h3>${title}</h3>${children}</section>`;

/** A list of [name, value], without those that have no value. */
export const Facts = ({ rows }) =>
	html`<dl class="facts">${rows.map(([name, value]) => !!value && html`<dt>${name}</dt><dd>${value}</dd>`)}</dl>`;

/** A cost in a column. Unseen zeros fill it up to eight places, so that the points stand in line. */
export function Price({ usage: { price } }) {
	const places = price.split(".")[1]?.length ?? Infinity;
	return html`<span class="price" data-filler=${"0".repeat(Math.max(8 - places, 0))}>${price}</span>`;
}

export const Meter = ({ percent }) => html`<span class="meter" aria-hidden="true"><span style=${{ width: percent + "%" }} /></span>`;

/** Gets url, again whenever that or version changes, and draws the answer with its child, a function. */
export class Load extends Component {
	#loading;

	componentDidMount() {
		this.#load();
	}

	componentDidUpdate(before) {
		if (before.url !== this.props.url || before.version !== this.props.version) this.#load();
	}

	componentWillUnmount() {
		this.#loading.abort();
	}

	async #load() {
		this.#loading?.abort();
		const { signal } = (this.#loading = new AbortController());
		const { url } = this.props;
		const outcome = await get(url, signal).then(
			(answer) => ({ answer, error: null }),
			(error) => ({ error }),
		);
		if (!signal.aborted) this.setState({ url, ...outcome });
	}

	render({ url, children }, { answer, error, ...loaded }) {
		if (loaded.url !== url) return html`<p class="quiet loading">Loading…</p>`;
		if (error) return html`<p class="error" role="alert">${error.message} <button onClick=${() => this.#load()}>Try again</button></p>`;
		return children(answer);
	}
}
