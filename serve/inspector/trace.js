// Folds a run's events into a tree of spans. Each event costs no more than its depth.
//
// There is one row for each piece of work, however often the run is resumed. What was left unfinished
// starts again, and gets its old row back. What was finished may be replayed, which only its last
// event tells: its start is then taken back.

import { Usage } from "./usage.js";

export const ENDED = new Set(["completed", "failed", "cancelled"]);

const SCOPE_EVENT = /^(pipeline|node|agent|item|tool|undo|verification)_(started|finished)$/;
/** The kinds whose events say whether they were replayed. Others just run again, on recorded calls. */
const RECORDED = new Set(["node", "item", "tool"]);
const UNFINISHED = new Set(["waiting", "interrupted"]);

const keyOf = (kind, { name, call }) => JSON.stringify([kind, name, call?.id, call?.arguments]);

function remove(list, item) {
	const at = list.lastIndexOf(item);
	if (at >= 0) list.splice(at, 1);
}

class Span {
	/** "running", "waiting", "done", "failed", "interrupted", "skipped", or the status of a tool call. */
	status = "running";
	children = [];
	usage = new Usage();
	/** Times are milliseconds of work since the run began, without its pauses. */
	began = 0;
	ended = null;
	error = "";
	/** A model's answer, a tool's result, or what a note says. */
	text = "";
	reasoning = "";
	media = [];

	constructor(kind, event, parent) {
		Object.assign(this, { kind, event, parent, id: event.id, name: event.name ?? "", path: event.path ?? "" });
		this.depth = parent ? parent.depth + 1 : -1;
		/** The node of the outermost pipeline that this is, or is within. */
		this.node = kind === "node" && this.depth === 0 ? this : parent?.node;
		parent?.children.push(this);
	}

	#kin;

	/** Returns its children that are the same work as e, such as the passes of a loop. */
	kin(kind, e) {
		const key = keyOf(kind, e);
		if (!(this.#kin ??= new Map()).has(key)) this.#kin.set(key, { spans: [] });
		return this.#kin.get(key);
	}

	/** A resume leaves out the attempts that have failed, so nothing is their kin. */
	forgetAttempt() {
		this.#kin = this.draft = null;
	}
}

export class Trace {
	/** The span of the run itself, whose children are its pipeline's nodes. */
	root = Object.assign(new Span("pipeline", {}), { status: "idle" });
	/** Its nodes by name: their spans, their sum, the targets they have chosen, and whether they are undone. */
	nodes = new Map();
	lastID = 0;
	toolCalls = 0;
	/** When the run was last taken up again, if it was. */
	resumed = null;
	/** The time of the latest event. */
	latest = 0;

	#origin = null;
	#arrival = 0;
	/** The id of the latest run_resumed. */
	#resumedAt = 0;
	#open = new Map();
	#last = new Map();
	#unfinished = new Set();
	/** What earlier processes have left unfinished, by its kin. */
	#leftOver = new Map();

	/** The time now, for a run that is at work. It does not rely on the server's clock and ours agreeing. */
	get now() {
		return this.latest + (this.root.status === "running" ? performance.now() - this.#arrival : 0);
	}

	node(name) {
		if (!this.nodes.has(name)) this.nodes.set(name, { visits: [], usage: new Usage(), chosen: new Set(), undone: false });
		return this.nodes.get(name);
	}

	add(e) {
		if (e.kind === "run_status") return this.#settle(e.run.status);
		if (e.id <= this.lastID) return;
		this.lastID = e.id;
		this.#origin ??= Date.parse(e.at);
		if (e.kind === "run_resumed") this.#resume(e);
		this.latest = Math.max(this.latest, this.#time(e.at));
		this.#arrival = performance.now();

		if (e.kind === "run_started" || e.kind === "run_resumed") this.root.status = "running";
		const [, kind, edge] = SCOPE_EVENT.exec(e.kind) ?? [];
		if (edge === "started") this.#start(kind, e);
		else if (edge === "finished") this.#finish(kind, e);
		else if (!(e.replayed && e.kind.endsWith("_delta"))) this.#happen(e, this.#at(e.path));
	}

	#time(at) {
		return Date.parse(at) - this.#origin;
	}

	#at(path) {
		return this.#open.get(path)?.at(-1) ?? this.#last.get(path) ?? this.root;
	}

	#above(e) {
		return this.#at(e.path.slice(0, -(e.name ?? "").length - 1));
	}

	#resume(e) {
		this.#origin = Date.parse(e.at) - this.latest;
		this.resumed = this.latest;
		this.#resumedAt = e.id;
		this.#settle("suspended");
		this.#open.clear();
		this.root.worked = false;
		this.#leftOver = Map.groupBy(this.#unfinished, (span) => span.siblings);
	}

	/** Ends what a run that is not at work has left open. */
	#settle(status) {
		if (status === "running") return;
		this.root.status = status;
		for (const span of this.#unfinished) {
			span.status = ENDED.has(status) ? "interrupted" : "waiting";
			span.ended ??= this.latest;
		}
	}

	#start(kind, e, parent = this.#above(e)) {
		const kin = parent.kin(kind, e);
		const span = this.#leftOver.get(kin)?.shift() ?? this.#create(kind, e, parent, kin);
		const { status, ended, event, path } = span;
		span.before = ended === null ? null : { status, ended, event, path };
		Object.assign(span, { status: "running", ended: null, event: e, path: e.path, error: "", worked: false });
		this.#unfinished.add(span);
		this.#last.set(e.path, span);
		if (!this.#open.get(e.path)?.push(span)) this.#open.set(e.path, [span]);
		return span;
	}

	#create(kind, e, parent, kin) {
		const span = new Span(kind, e, parent);
		span.began = this.latest;
		span.siblings = kin;
		span.pass = kin.spans.push(span);
		if (span.node === span) this.node(span.name).visits.push(span);
		return span;
	}

	#finish(kind, e, status = e.status) {
		const matches = (span) => span.kind === kind && keyOf(kind, span.event) === keyOf(kind, e);
		const begun = this.#open.get(e.path)?.findLast(matches);
		// A call that never ran has only this event, at the path of its agent.
		const span = begun ?? this.#start(kind, e, kind === "tool" ? this.#at(e.path) : this.#above(e));
		const open = this.#open.get(e.path);
		remove(open, span);
		if (open.length > 0) this.#last.set(e.path, open.at(-1));
		span.draft = null;

		// Work whose events never say that it was replayed is known by having done nothing new.
		const idle = begun ? !RECORDED.has(kind) && !span.worked && !e.error : !span.parent.worked && !e.held;
		if ((e.replayed || idle) && this.#isEcho(span)) return this.#takeBack(span);

		span.status = e.held ? "waiting" : status || span.skipped || (e.error ? "failed" : "done");
		Object.assign(span, { ended: this.latest, error: e.held ? "" : (e.error ?? ""), text: e.text ?? "", replayed: e.replayed && !span.before });
		if (UNFINISHED.has(span.status)) return;
		this.#unfinished.delete(span);
		if (span.parent === this.root && span.status === "done") this.node(span.name).undone = kind === "undo";
		if (begun && RECORDED.has(kind) && !e.replayed) this.#charge(span);
		if (begun && kind === "tool" && !e.replayed && span.status !== "denied") this.toolCalls++;
	}

	/** Whether an earlier process has finished this work once more than this one has replayed it. */
	#isEcho(span) {
		const kin = span.siblings;
		if (kin.since !== this.#resumedAt) Object.assign(kin, { since: this.#resumedAt, replays: 0 });
		const twin = kin.spans[kin.replays++];
		return twin !== span && twin?.event.id < this.#resumedAt && !UNFINISHED.has(twin.status);
	}

	#takeBack(span) {
		if (span.before) {
			this.#leftOver.get(span.siblings).unshift(Object.assign(span, span.before));
			return;
		}
		this.#unfinished.delete(span);
		remove(span.parent.children, span);
		remove(span.siblings.spans, span);
		if (span.node === span) remove(this.node(span.name).visits, span);
	}

	#happen(e, span) {
		const draft = () => (span.draft ??= { text: "", reasoning: "", media: [] });
		switch (e.kind) {
			case "text_delta":
				draft().text += e.text;
				break;
			case "reasoning_delta":
				draft().reasoning += e.text;
				break;
			case "media_delta":
				draft().media.push(e.media);
				break;
			case "model_called": {
				const call = this.#moment("model", e, span, e.error ? "failed" : "done");
				Object.assign(call, span.draft, { began: e.model ? Math.max(this.#time(e.model.began), span.began) : call.began });
				span.draft = null;
				this.#charge(call, e.usage);
				break;
			}
			case "cost_settled":
				// The event does not name its call, so it has a row of its own.
				this.#charge(this.#moment("settled", e, span, "done"), e.usage);
				break;
			case "retrying":
				this.#moment("retry", e, span, "failed");
				span.forgetAttempt();
				break;
			case "draft_withdrawn":
				this.#withdraw(e, span);
				break;
			case "node_skipped":
				if (span.path === e.path && span.status === "running") span.skipped = "skipped";
				else this.#finish("node", e, "skipped");
				break;
			case "routed":
				if (this.#above(e) === this.root) for (const target of e.targets) this.node(e.name).chosen.add(target);
				break;
		}
	}

	#withdraw(e, span) {
		span.draft = null;
		// A resumed agent rejects its recorded drafts again.
		if (!span.before || span.worked) this.#moment("guardrail", e, span, "rejected").text = e.text ?? "";
	}

	/** Adds a span that has one event. */
	#moment(kind, e, parent, status) {
		return Object.assign(new Span(kind, e, parent), { status, began: this.latest, ended: this.latest, error: e.error ?? "" });
	}

	/** Notes new work, and what it has used, in span and all around it. */
	#charge(span, usage) {
		for (; span; span = span.parent) {
			span.usage.add(usage);
			span.worked = true;
			if (span.node === span) this.node(span.name).usage.add(usage);
		}
	}
}
