// The state after each step, with a mark on what differs from the step before.

import { path } from "../api.js";
import { html } from "../html.js";
import { isObject } from "../json.js";
import { may } from "../store.js";
import { openFork } from "./start.js";
import { Value } from "./text.js";
import { Icon, Load } from "./widgets.js";

/** A state with more members than this is shown as one piece of JSON. */
const MOST_MEMBERS = 100;

const finished = (visit) => visit.status === "done";

/** The reader has chosen an index, the span of a node, or nothing, which is the latest step. */
function chosen(steps, { step, trace }) {
	if (typeof step === "number") return steps[step];
	if (!step) return steps.at(-1);
	const nth = trace.node(step.name).visits.filter(finished).indexOf(step);
	return steps.filter(({ node }) => node === step.name)[nth] ?? steps.at(-1);
}

export function Steps({ watch }) {
	const version = `${watch.report.updated} ${watch.trace.root.children.filter(finished).length}`;
	return html`<${Load} url=${path`runs/${watch.id}/steps`} version=${version}>
		${({ items: steps }) => {
			const { index, node } = chosen(steps, watch);
			const load = (n, draw) => html`<${Load} url=${path`runs/${watch.id}/steps/${n}`}>${draw}<//>`;
			const go = (step) => step in steps && watch.choose({ step });
			return html`
				<div class="stepper">
					<button class="bare back" aria-label="Step before" aria-disabled=${index === 0} onClick=${() => go(index - 1)}><${Icon} name="chevron" /></button>
					<input type="range" aria-label="Step" aria-valuetext="${index}, ${node}" min="0" max=${steps.length - 1} value=${index} onInput=${(e) => go(e.target.valueAsNumber)} />
					<button class="bare" aria-label="Step after" aria-disabled=${index === steps.length - 1} onClick=${() => go(index + 1)}><${Icon} name="chevron" /></button>
				</div>
				${load(index, (step) => {
					const draw = (before) => html`<${Step} id=${watch.id} step=${step} before=${before} last=${steps.length - 1} />`;
					return index === 0 ? draw() : load(index - 1, draw);
				})}
			`;
		}}
	<//>`;
}

function Step({ id, step, before, last }) {
	const [now, was] = [step.state, before?.state ?? step.state];
	// A member that is empty may be left out, so one that has gone is a change too.
	const keys = isObject(now) && isObject(was) ? Object.keys({ ...now, ...was }) : [];
	return html`<div class="step">
		<header>
			<h2 class="clip">${step.index === 0 ? "At the start" : "After " + step.node}</h2>
			<span class="quiet">step ${step.index} of ${last}</span>
			${may("fork") && html`<button onClick=${() => openFork(id, step)}><${Icon} name="fork" />Fork from here</button>`}
		</header>
		${keys.length === 0 || keys.length > MOST_MEMBERS
			? html`<${Value} value=${now} />`
			: html`<dl class="members">
					${keys.map((key) => {
						const changed = JSON.stringify(now[key]) !== JSON.stringify(was[key]);
						return html`<div key=${key} class=${changed ? "changed" : ""}>
							<dt>${key}${changed && html`<span class="tag">differs from step ${before.index}</span>`}</dt>
							<dd>${Object.hasOwn(now, key) ? html`<${Value} value=${now[key]} />` : html`<span class="quiet">not set</span>`}</dd>
						</div>`;
					})}
				</dl>`}
	</div>`;
}
