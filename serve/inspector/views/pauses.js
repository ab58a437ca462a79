// What a run waits for: approvals, questions, and calls whose outcome is unknown.

import { refreshRuns } from "../actions.js";
import { path, post } from "../api.js";
import { fromNow, moment } from "../format.js";
import { Component, createRef, html } from "../html.js";
import { object } from "../json.js";
import { fieldsOf, valueOf } from "../schema.js";
import { may } from "../store.js";
import { Fields, Form } from "./form.js";
import { Exact } from "./text.js";
import { Facts, Icon } from "./widgets.js";

const HEADINGS = { approval: "Approval needed", question: "Question", outcome_unknown: "Outcome unknown" };
/** How long a pause must have stood still before it can be decided. */
const STEADY_MS = 1000;

export function Pauses({ watch }) {
	const open = watch.report.pauses?.filter((pause) => !watch.decided.has(pause.id));
	const among = open?.map((pause) => pause.id).join();
	return html`<div class="pauses">${open?.map((pause) => html`<${Steady} key=${pause.id} among=${among} pause=${pause} watch=${watch} />`)}</div>`;
}

/** A pause that has just come or moved takes no decision: that click was meant for what was there before. */
class Steady extends Component {
	#element = createRef();
	#place;
	#timer;

	componentDidMount() {
		this.#check();
	}

	componentDidUpdate() {
		this.#check();
	}

	componentWillUnmount() {
		clearTimeout(this.#timer);
	}

	/** Reports whether it is steady. Scrolling is no move, but a change in the list may scroll it. */
	#check = () => {
		const place = `${this.#element.current.offsetTop} ${this.props.among}`;
		if (place !== this.#place) {
			this.#place = place;
			clearTimeout(this.#timer);
			this.#timer = setTimeout(() => {
				this.#timer = null;
				this.forceUpdate();
			}, STEADY_MS);
			this.forceUpdate();
		}
		return this.#timer === null;
	};

	render({ pause, watch }) {
		return html`<div ref=${this.#element}><${Pause} pause=${pause} watch=${watch} steady=${this.#timer === null} check=${this.#check} /></div>`;
	}
}

function Pause({ pause, ...rest }) {
	const { kind, expires, resources } = pause;
	const allowed = may("approve") || (may("answer") && kind === "question" && !pause.yes_no);
	return html`<section class="pause" aria-label=${HEADINGS[kind]}>
		<header>
			<h2><${Icon} name="waiting" />${HEADINGS[kind]}</h2>
			${expires && html`<time class="quiet" title=${moment(expires)}>expires ${fromNow(expires)}</time>`}
		</header>
		${kind === "outcome_unknown" && html`<p>This call was cut off. Find out whether it took effect.</p>`}
		${kind === "question"
			? html`<p class="prose question" dir="auto">${pause.question}</p>`
			: html`<div class="call"><div class="tool"><${Exact} text=${pause.tool} /></div>${pause.arguments && html`<${Exact} text=${pause.arguments} />`}</div>`}
		<${Facts} rows=${[
			["At", pause.path],
			["Effects", kind !== "question" && pause.effects],
			["Touches", resources && html`<${Exact} text=${resources.map((name) => name.replaceAll("\n", "\u240a")).join("\n")} />`],
		]} />
		${allowed ? html`<${Decision} pause=${pause} ...${rest} />` : html`<p class="quiet">It waits for somebody who may decide it.</p>`}
	</section>`;
}

/** Enter in a field presses the form's first button, and nobody is to decide on a call by that. */
const NoDefault = () => html`<input type="submit" disabled hidden />`;

function Decision({ pause, watch, steady, check }) {
	const { kind, yes_no: yesNo } = pause;
	const asks = kind === "outcome_unknown" || (kind === "question" && !yesNo);
	const fields = asks && fieldsOf(pause.schema ?? { type: "string" }, kind === "question" ? "Answer" : "Its result, if it took effect");
	const send = async (data, choice = "answer") => {
		const reason = choice === "false" && data.get("reason") ? JSON.stringify(data.get("reason")) : undefined;
		const decision = choice === "answer" ? [["answer", valueOf(fields, data)]] : [["approved", choice], ["reason", reason]];
		await post(path`pauses/${pause.id}/decision`, object(decision));
		watch.decided.add(pause.id);
		watch.refresh();
		refreshRuns();
		document.querySelector("main").focus({ preventScroll: true }); // this form is about to go
	};
	// Only a pointer can miss. The second click of a double click may come through a dialog that the first has closed.
	const press = (event) => (event.detail > 1 || (event.detail === 1 && !check())) && event.preventDefault();
	const button = (value, label, look = "") =>
		html`<button class="${look} ${steady ? "" : "unsteady"}" value=${value} formNoValidate=${value !== "answer"} onClick=${press}>${label}</button>`;
	let buttons = [button("answer", "Answer", "primary"), button("false", "Decline")];
	if (kind === "approval") buttons = [button("false", "Deny"), button("true", "Approve", "primary")];
	else if (yesNo) buttons = [button("false", "No"), button("true", "Yes", "primary")];
	else if (kind === "outcome_unknown") buttons = [button("answer", "It took effect"), button("false", "It failed"), button("true", "Call again")];
	return html`<${Form} send=${send}>
		${kind === "approval" && html`<${NoDefault} />`}
		${fields && html`<${Fields} fields=${fields} />`}
		<div class="buttons">
			${kind === "approval" && html`<input name="reason" placeholder="Reason, if denied" aria-label="Reason for a denial, which the model reads" autocomplete="off" />`}
			${buttons}
		</div>
	<//>`;
}
