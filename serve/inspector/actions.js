// What the page does apart from drawing: signing in, listing runs and selecting one.

import { keepToken, linkTo, selectedRun, takeToken } from "./address.js";
import { get, path, request } from "./api.js";
import { parse } from "./json.js";
import { state, update } from "./store.js";
import { Watch } from "./watch.js";

/** Starts over, with whatever credentials there are now. */
export async function connect() {
	takeToken();
	state.watch?.close();
	update({ me: null, runs: null, watch: null, dialog: null, locked: false, trouble: "" });
	try {
		await describeServer();
	} catch (error) {
		return update({ trouble: error.message });
	}
	watchAddress();
	await refreshRuns();
	if (!selectedRun() && state.runs?.length > 0) location.replace(linkTo(state.runs[0].id));
}

let describedAs = "";

/** A server may restart at any time with other pipelines, or with real models in place of a stand-in. */
async function describeServer() {
	const me = await get("me");
	const text = await (await request("pipelines")).text();
	// A graph is laid out anew only when its pipeline is another object.
	update({ me, ...(text !== describedAs && { pipelines: parse(text).items }) });
	describedAs = text;
}

export function signIn(token) {
	keepToken(token);
	return connect();
}

export function followAddress() {
	if (takeToken()) return connect();
	watchAddress();
	return refreshRuns();
}

function watchAddress() {
	const id = selectedRun();
	if (!state.me || id === (state.watch?.id ?? null)) return;
	state.watch?.close();
	update({ watch: id ? new Watch(id) : null, dialog: null });
}

/** Shows a run that a request has just started or changed. */
export function show(run) {
	if (run.id === state.watch?.id) state.watch.refresh();
	else location.hash = linkTo(run.id);
	update({ dialog: null });
	refreshRuns();
}

let latestListing = 0;

export async function refreshRuns(changes) {
	if (!state.me || state.locked) return;
	update(changes);
	const listing = ++latestListing;
	try {
		const runs = [];
		let after = "";
		for (let n = 0; n < state.pages && after !== undefined; n++) {
			const page = await get(path`runs?status=${state.statuses}&after=${after}`);
			runs.push(...page.items);
			after = page.next;
		}
		if (listing !== latestListing) return;
		update({ runs, more: after !== undefined, trouble: "" });
		const { watch } = state;
		// One that is not listed may have been deleted, or resumed elsewhere.
		if (!runs.some((run) => run.id === watch?.id && run.updated === watch.report?.updated)) watch?.refresh();
	} catch (error) {
		update({ trouble: error.message });
	}
}

/** Catches up with whatever has changed apart from this page. */
export async function lookAgain() {
	if (!state.me || state.locked || document.hidden) return;
	await describeServer().then(() => refreshRuns(), (error) => update({ trouble: error.message }));
}
