// A state or an output, member by member, so that its texts read as texts and not as escaped JSON.

import { count } from "../format.js";
import { Component, html } from "../html.js";
import { isObject } from "../json.js";
import { Text } from "./text.js";

/** How many members are shown at first, and how many more at each press. */
const MEMBERS = 50;
const DEEPEST = 3;

const hasText = (value) => isObject(value) && Object.values(value).some((member) => typeof member === "string");
const unfolds = (value, depth) => (depth === 0 ? isObject(value) && Object.keys(value).length > 0 : depth < DEEPEST && hasText(value));
const memberOf = (value, key) => (isObject(value) && Object.hasOwn(value, key) ? value[key] : undefined);

/** Given the label of a difference, it marks the members that were not the same in before. */
export class Members extends Component {
	shouldComponentUpdate({ value, before, label }, { shown }) {
		return value !== this.props.value || before !== this.props.before || label !== this.props.label || shown !== this.state.shown;
	}

	render({ value, before, label, depth = 0 }, { shown = MEMBERS }) {
		if (value === undefined) return html`<span class="quiet">not set</span>`;
		if (!unfolds(value, depth)) return html`<${Text} text=${typeof value === "string" && value ? value : JSON.stringify(value)} />`;
		// A member that is empty may be left out, so one that has gone is a change too.
		const members = Object.keys({ ...value, ...(isObject(before) && before) }).map((key) => {
			const [now, was] = [memberOf(value, key), memberOf(before, key)];
			return { key, now, was, changed: !!label && JSON.stringify(now) !== JSON.stringify(was) };
		});
		// What a step has done is not to be looked for below the long answers of earlier ones.
		if (depth > 0 || members.length > MEMBERS) members.sort((a, b) => b.changed - a.changed);
		return html`
			<dl class="members">
				${members.slice(0, shown).map(({ key, now, was, changed }) => {
					const marked = changed && !unfolds(now, depth + 1);
					return html`<div key=${key} class=${marked ? "changed" : ""}>
						<dt>${key}${marked && html`<span class="tag">${label}</span>`}</dt>
						<dd><${Members} value=${now} before=${was} label=${label} depth=${depth + 1} /></dd>
					</div>`;
				})}
			</dl>
			${members.length > shown && html`<button class="link" onClick=${() => this.setState({ shown: shown + MEMBERS })}>${count(members.length - shown)} more</button>`}
		`;
	}
}
