// The dialog that begins a run from a step of another.

import { show } from "../actions.js";
import { idempotentPost, path } from "../api.js";
import { Component, html } from "../html.js";
import { isObject, isRounded, object, parse } from "../json.js";
import { valueOf } from "../schema.js";
import { update } from "../store.js";
import { Dialog, Fields } from "./form.js";
import { budgetOf, MaxCost } from "./start.js";

/** A state with more texts than this is edited as JSON. */
const MOST_TEXTS = 50;

const NUMBER = { name: "step", label: "Step", kind: "integer", required: true, schema: { default: 0, description: "0 is the start, and each finished node counts one." } };

/** Forks a run from a step with its state or, for a caller who may not read those, from a number. */
export function openFork(id, step) {
	const post = idempotentPost();
	update({ dialog: () => html`<${Fork} id=${id} step=${step} post=${post} />` });
}

/** Lists the texts in an object and in those within it, each with a function that replaces it. */
function textsOf(holder, prefix = "") {
	return Object.entries(isObject(holder) ? holder : {}).flatMap(([key, value]) =>
		typeof value === "string" ? [{ label: prefix + key, value, set: (text) => (holder[key] = text) }] : textsOf(value, `${prefix}${key} › `),
	);
}

class Fork extends Component {
	#given = JSON.stringify(this.props.step?.state ?? null, null, 2);
	/** Only what is typed into goes back into it, since a text area alters line endings. */
	#edited = parse(this.#given);
	#texts = textsOf(this.#edited);
	#json = { name: "state", label: "State", kind: "json", required: true, schema: { default: this.#edited } };
	state = { asJSON: this.#texts.length === 0 || this.#texts.length > MOST_TEXTS };

	#send = (data) => {
		const { id, step, post } = this.props;
		const state = this.state.asJSON && step ? valueOf([this.#json], data) : JSON.stringify(this.#edited, null, 2);
		// A state that is as it was is not sent, and so may be larger than a request.
		const changed = state !== this.#given;
		if (changed && isRounded(step.state)) throw new Error("This browser has rounded a large number of the state. Use a newer one to edit it.");
		const order = [["step", step ? String(step.index) : valueOf([NUMBER], data)], ["state", changed ? state : undefined], ["budget", budgetOf(data)]];
		return post(path`runs/${id}/fork`, object(order)).then(show);
	};

	render({ step }, { asJSON }) {
		return html`<${Dialog} title=${step ? `Fork from step ${step.index}, ${step.node}` : "Fork"} action="Fork" send=${this.#send}>
			<p class="quiet">A new run takes over the steps up to this one. It makes all later calls anew, and pays for them.</p>
			${asJSON
				? html`<${Fields} fields=${[step ? this.#json : NUMBER]} />`
				: html`
						${this.#texts.map(
							({ label, value, set }) =>
								html`<label class="field"><span>${label}</span><textarea rows="1" dir="auto" defaultValue=${value} onInput=${(e) => set(e.target.value)} /></label>`,
						)}
						<button type="button" class="link" onClick=${() => this.setState({ asJSON: true })}>Edit the whole state as JSON</button>
					`}
			<${MaxCost} />
		<//>`;
	}
}
