// One run: its heading and totals, and the places of its graph, its timeline and its panel.

import { show } from "../actions.js";
import { path, post } from "../api.js";
import { count, duration, moment } from "../format.js";
import { html } from "../html.js";
import { may, state, update } from "../store.js";
import { ENDED } from "../trace.js";
import { amount, dollars, share, Usage } from "../usage.js";
import { Details } from "./details.js";
import { openFork } from "./fork.js";
import { Dialog, Form } from "./form.js";
import { Graph } from "./graph.js";
import { Pauses } from "./pauses.js";
import { Steps } from "./steps.js";
import { Summary } from "./summary.js";
import { Timeline } from "./timeline.js";
import { Icon, Meter, Status } from "./widgets.js";

export function Run({ watch }) {
	const { report, error } = watch;
	if (error) return html`<div class="welcome"><h1>This run cannot be shown</h1><p role="alert">${error}</p></div>`;
	if (!report) return null;
	const pipeline = state.pipelines.find((p) => p.name === report.pipeline);
	return html`<div class="run">
		<${Heading} watch=${watch} />
		${pipeline && html`<${Graph} edges=${pipeline.edges} watch=${watch} />`}
		<${Timeline} watch=${watch} />
		<aside class="panel" aria-label="About the run">
			<${Pauses} watch=${watch} />
			<${Tabs} watch=${watch} />
		</aside>
	</div>`;
}

function Heading({ watch: { report, trace, reconnecting } }) {
	const { id, status, budget } = report;
	const usage = Usage.of(report.usage);
	const cap = budget.max_cost && amount(budget.max_cost);
	return html`<header class="heading">
		<div class="title">
			<h1 class="clip">${report.pipeline}</h1>
			<span role="status"><${Status} status=${status} />${reconnecting && html`<span class="status stopped">reconnecting…</span>`}</span>
			<p class="quiet clip"><code>${id}</code> · ${report.subject} · ${moment(report.created)}</p>
		</div>
		<dl class="totals">
			<div class="total-cost">
				<dt>Cost</dt>
				<dd>
					<span>${usage.price}</span>
					${budget.max_cost && html`<small> of ${dollars(cap)}</small><${Meter} percent=${share(usage.cost, cap)} />`}
				</dd>
			</div>
			<div><dt>Tokens</dt><dd>${count(usage.tokens)}</dd></div>
			<div><dt>Model calls</dt><dd>${count(usage.calls)}</dd></div>
			<div title="Without its pauses"><dt>At work</dt><dd>${duration(trace.now)}</dd></div>
		</dl>
		<div class="buttons">
			${may("fork") && !may("inspect") && html`<button onClick=${() => openFork(id)}><${Icon} name="fork" />Fork</button>`}
			${(status === "failed" || status === "suspended" || (status === "paused" && !report.pauses)) &&
			html`<${Form} send=${() => post(path`runs/${id}/resume`).then(show)}><button>Resume</button><//>`}
			${!ENDED.has(status) && html`<button onClick=${() => openCancel(id)}>Cancel run</button>`}
		</div>
	</header>`;
}

function openCancel(id) {
	const send = () => post(path`runs/${id}/cancel`).then(show);
	update({
		dialog: () => html`<${Dialog} title="Cancel this run?" action="Cancel run" danger send=${send}>
			<p class="quiet">It stops, its undos run, and it cannot be resumed.</p>
		<//>`,
	});
}

function Tabs({ watch }) {
	const tabs = { summary: ["Summary", Summary], details: ["Details", Details], ...(may("inspect") && { state: ["State", Steps] }) };
	const names = Object.keys(tabs);
	const move = ({ key, currentTarget }) => {
		const by = { ArrowLeft: -1, ArrowRight: 1 }[key];
		if (!by) return;
		const next = (names.indexOf(watch.tab) + by + names.length) % names.length;
		currentTarget.children[next].focus();
		watch.choose({ tab: names[next] });
	};
	return html`
		<div class="tabs" role="tablist" onKeyDown=${move}>
			${names.map((tab) => {
				const current = tab === watch.tab;
				return html`<button role="tab" id="tab-${tab}" aria-selected=${current} tabindex=${current ? 0 : -1} onClick=${() => watch.choose({ tab })}>
					${tabs[tab][0]}
				</button>`;
			})}
		</div>
		<div class="tab" role="tabpanel" aria-labelledby="tab-${watch.tab}" tabindex="0"><${tabs[watch.tab][1]} watch=${watch} /></div>
	`;
}
