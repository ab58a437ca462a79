// Follows one run: its events for the trace, and its report for what only the journal knows exactly.

import { get, path, request } from "./api.js";
import { batches } from "./sse.js";
import { update } from "./store.js";
import { ENDED, Trace } from "./trace.js";

const REPORT_INTERVAL_MS = 500;
/** How often a run at work is drawn, however fast its events come. */
const TICK_MS = 100;
const GLANCE_INTERVAL_MS = 500;
const QUICKEST_RETRY_MS = 250;
const SLOWEST_RETRY_MS = 5000;

const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const visibilityChange = (signal) => new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true, signal }));

export class Watch {
	trace = new Trace();
	report = null;
	/** The run as it was when the stream last caught up. */
	caughtUp = null;
	/** The ids of the pauses that were decided here, which an older report still lists. */
	decided = new Set();
	/** Why the run cannot be shown. */
	error = "";
	/** Set while the stream is broken. */
	reconnecting = false;
	/** What the reader has chosen: a span, a tab of the panel, and a step, where null is the latest. */
	selected = null;
	tab = "summary";
	step = null;

	#closing = new AbortController();
	#following = false;
	#reading = false;
	#stale = false;
	#ticker = setInterval(() => this.report?.status === "running" && update(), TICK_MS);

	constructor(id) {
		this.id = id;
		this.refresh();
	}

	close() {
		clearInterval(this.#ticker);
		this.#closing.abort();
	}

	choose(choices) {
		Object.assign(this, choices);
		update();
	}

	/** Shows the details of a span or, if the reader is looking at states, that after a node. */
	select(span) {
		if (this.tab === "state" && span.node === span && span.status === "done") this.choose({ selected: span, step: span });
		else this.choose({ selected: span, tab: "details" });
	}

	/** Reads the report again. Calls that come meanwhile share one more reading. */
	async refresh() {
		this.#stale = true;
		if (this.#reading) return;
		this.#reading = true;
		const { signal } = this.#closing;
		while (this.#stale && !signal.aborted) {
			this.#stale = false;
			try {
				const earlier = this.report;
				this.choose({ report: await get(path`runs/${this.id}`, signal), error: "" });
				// The stream ends with the run, but a run that has failed can be resumed.
				if (!ENDED.has(this.report.status) || this.report.updated !== earlier?.updated) this.#follow();
			} catch (error) {
				this.#stale = error.passing ?? true;
				if (!this.#stale || !this.report) this.choose({ error: error.message });
			}
			await sleep(REPORT_INTERVAL_MS);
		}
		this.#reading = false;
	}

	/**
	 * A browser has six connections to a server, for all its windows. So only the page with the focus
	 * holds one. Another that is in sight lets go whenever it has caught up, and a hidden one waits.
	 */
	async #follow() {
		if (this.#following) return;
		this.#following = true;
		const { signal } = this.#closing;
		for (let delay = QUICKEST_RETRY_MS; !signal.aborted; ) {
			if (document.hidden) await visibilityChange(signal);
			const attempt = new AbortController();
			const letGo = () => attempt.abort();
			visibilityChange(attempt.signal).then(letGo);
			addEventListener("blur", letGo, { signal: attempt.signal });
			const before = this.trace.lastID;
			let broken;
			try {
				if (await this.#stream(AbortSignal.any([signal, attempt.signal]), letGo)) break;
			} catch (error) {
				if (error.passing === false) {
					this.choose({ error: error.message });
					break;
				}
			} finally {
				broken = !attempt.signal.aborted;
				letGo();
			}
			delay = this.trace.lastID > before || !broken ? QUICKEST_RETRY_MS : Math.min(2 * delay, SLOWEST_RETRY_MS);
			this.choose({ reconnecting: broken });
			await sleep(broken ? delay : GLANCE_INTERVAL_MS);
		}
		this.#following = false;
	}

	/** Reads events for as long as a connection lasts, and reports whether the run has ended. */
	async #stream(signal, letGo) {
		const response = await request(path`runs/${this.id}/events`, { signal, headers: { "Last-Event-ID": this.trace.lastID } });
		const isNews = ({ kind, run }) => (run ? run.updated !== this.caughtUp?.updated : !kind.endsWith("_delta"));
		for await (const events of batches(response.body)) {
			for (const event of events) this.trace.add(event);
			if (events.some(isNews)) this.refresh();
			const { run } = events.findLast((event) => event.run) ?? {};
			if (run || this.reconnecting || this.report.status !== "running") this.choose({ reconnecting: false, caughtUp: run ?? this.caughtUp });
			if (ENDED.has(run?.status)) return true;
			if (run && !document.hasFocus()) letGo();
		}
		return false;
	}
}
