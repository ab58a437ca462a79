// The state after each step, with a mark on what differs from the step before.

import { path } from "../api.js";
import { html } from "../html.js";
import { may } from "../store.js";
import { openFork } from "./fork.js";
import { Members } from "./members.js";
import { Icon, Load } from "./widgets.js";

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
	return html`<div class="step">
		<header>
			<h2 class="clip">${step.index === 0 ? "At the start" : "After " + step.node}</h2>
			<span class="quiet">step ${step.index} of ${last}</span>
			${may("fork") && html`<button onClick=${() => openFork(id, step)}><${Icon} name="fork" />Fork from here</button>`}
		</header>
		<${Members} key=${step.index} value=${step.state} before=${before?.state} label=${before && `differs from step ${before.index}`} />
	</div>`;
}
