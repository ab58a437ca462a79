// Requests to the server. Every path is relative, so the page works below any prefix.

import { token } from "./address.js";
import { parse } from "./json.js";
import { update } from "./store.js";

/** A refusal by the server or, with the status 0, no answer at all. */
export class Problem extends Error {
	constructor(status, detail) {
		super(detail);
		this.status = status;
	}

	/** Whether asking again may help. */
	get passing() {
		return this.status === 0 || this.status === 429 || this.status >= 500;
	}
}

/** A template for a path, which escapes its values. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function request(url, { headers, ...options } = {}) {
	const bearer = token();
	let response;
	try {
		response = await fetch(url, { ...options, headers: { ...headers, ...(bearer && { Authorization: "Bearer " + bearer }) } });
	} catch {
		throw new Problem(0, "The server does not answer.");
	}
	if (response.ok) return response;
	if (response.status === 401 && bearer === token()) update({ locked: true });
	const problem = await response.json().catch(() => null); // a proxy may have answered
	throw new Problem(response.status, problem?.detail ?? `The server answers with the status ${response.status}.`);
}

const read = async (response) => parse(await response.text());

export const get = (url, signal) => request(url, { signal }).then(read);

/** Sends body, which is JSON text. */
export const post = (url, body, headers) =>
	request(url, { method: "POST", body, headers: { "Content-Type": "application/json", ...headers } }).then(read);

/** Returns a post that starts one run, however often the same order is sent after a lost answer. */
export function idempotentPost() {
	const keys = new Map();
	return (url, body) => {
		// crypto.randomUUID is missing on plain HTTP.
		if (!keys.has(url + body)) keys.set(url + body, crypto.getRandomValues(new Uint32Array(4)).join("-"));
		return post(url, body, { "Idempotency-Key": keys.get(url + body) });
	};
}
