// What the page does apart from drawing: signing in, listing runs and selecting one.

import { keepToken, linkTo, selectedRun, takeToken } from "./address.js";
import { get, path } from "./api.js";
import { state, update } from "./store.js";
import { Watch } from "./watch.js";

/** Starts over, with whatever credentials there are now. */
export async function connect() {
	takeToken();
	state.watch?.close();
	update({ me: null, runs: null, watch: null, dialog: null, locked: false, trouble: "" });
	try {
		const me = await get("me");
		update({ me, pipelines: (await get("pipelines")).items });
	} catch (error) {
		return update({ trouble: error.message });
	}
	followAddress();
	await refreshRuns();
	if (!selectedRun() && state.runs?.length > 0) location.replace(linkTo(state.runs[0].id));
}

export function signIn(token) {
	keepToken(token);
	return connect();
}

export function followAddress() {
	if (takeToken()) return connect();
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
		if (runs.some((run) => run.id === watch?.id && run.updated !== watch.report?.updated)) watch.refresh();
	} catch (error) {
		update({ trouble: error.message });
	}
}
