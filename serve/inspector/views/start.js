// The dialog that begins a run from an input.

import { show } from "../actions.js";
import { idempotentPost, path } from "../api.js";
import { Component, html } from "../html.js";
import { object } from "../json.js";
import { fieldsOf, valueOf } from "../schema.js";
import { state, update } from "../store.js";
import { Dialog, Fields } from "./form.js";

export function openStart(name = state.watch?.report?.pipeline) {
	const post = idempotentPost();
	update({ dialog: () => html`<${Start} first=${name} post=${post} />` });
}

class Start extends Component {
	render({ first, post }, { name = first }) {
		const { pipelines } = state;
		const pipeline = pipelines.find((p) => p.name === name) ?? pipelines[0];
		const fields = fieldsOf(pipeline.input_schema, "Input");
		const send = (data) =>
			post(path`pipelines/${pipeline.name}/runs`, object([["input", valueOf(fields, data)], ["budget", budgetOf(data)]])).then(show);
		return html`<${Dialog} title=${pipelines.length > 1 ? "New run" : "New run of " + pipeline.name} action="Start" send=${send}>
			${pipelines.length > 1 &&
			html`<label class="field">
				<span>Pipeline</span>
				<select name="pipeline" value=${pipeline.name} onChange=${(e) => this.setState({ name: e.target.value })}>
					${pipelines.map((p) => html`<option value=${p.name}>${p.name}</option>`)}
				</select>
			</label>`}
			${pipeline.description && html`<p class="quiet">${pipeline.description}</p>`}
			<${Fields} key=${pipeline.name} fields=${fields} />
			<${MaxCost} />
		<//>`;
	}
}

export const MaxCost = () => html`<label class="field">
	<span>Max cost, in dollars <i>optional</i></span>
	<input name="max_cost" inputmode="decimal" pattern="[0-9]+([.][0-9]{1,12})?" title="An amount such as 0.10" autocomplete="off" />
	<small>The server's own limit holds as well.</small>
</label>`;

export const budgetOf = (data) => (data.get("max_cost") ? JSON.stringify({ max_cost: data.get("max_cost") }) : undefined);
