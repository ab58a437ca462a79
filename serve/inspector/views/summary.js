// What a run has cost, by model and by agent and against its budget, and what came of it.

import { count, duration, plural } from "../format.js";
import { html } from "../html.js";
import { isObject } from "../json.js";
import { amount, dollars, share, Usage } from "../usage.js";
import { Members } from "./members.js";
import { Text } from "./text.js";
import { Meter, Price, Section } from "./widgets.js";

const MOST_LISTED = 20;

export function Summary({ watch: { report, trace } }) {
	const { status, error, output, failures, bill = [] } = report;
	const total = Usage.of(report.usage);
	const gotSomewhere = isObject(output) ? Object.keys(output).length > 0 : !!output;
	return html`
		${error && status !== "paused" && html`<${Section} title="Error"><div class="error"><${Text} text=${error} /></div><//>`}
		${status === "completed" && output !== undefined && html`<${Section} title="Output"><${Members} value=${output} /><//>`}
		${failures && html`<${Failures} failures=${failures} />`}
		<${Budget} budget=${report.budget} total=${total} trace=${trace} />
		${total.unpriced > 0 &&
		html`<p class="quiet caveat">
			The cost is incomplete: ${plural(total.unpriced, "call")} ${status === "running" ? "in flight or " : ""}of unknown cost.
		</p>`}
		<${Costs} by="model" bill=${bill} total=${total} />
		<${Costs} by="agent" bill=${bill} total=${total} />
		${status !== "completed" && status !== "paused" && gotSomewhere && html`<${Section} title="How far it got"><${Members} value=${output} /><//>`}
	`;
}

function Failures({ failures }) {
	return html`<${Section} title=${plural(failures.length, "failure")}>
		<dl class="members">
			${failures.slice(0, MOST_LISTED).map(
				(f) => html`<div>
					<dt>${f.path}${f.skipped && ", skipped"}${f.recovered_by && `, recovered by ${f.recovered_by}`}</dt>
					<dd class="error"><${Text} text=${f.error} /></dd>
				</div>`,
			)}
		</dl>
		${failures.length > MOST_LISTED && html`<p class="quiet">The timeline has the others, under Errors.</p>`}
	<//>`;
}

function Budget({ budget, total, trace }) {
	const limits = [
		["Cost", total.price, total.cost, budget.max_cost && amount(budget.max_cost), dollars],
		["Tokens", count(total.tokens), total.tokens, budget.max_tokens, count],
		["Model calls", count(total.calls), total.calls, budget.max_model_calls, count],
		["Tool calls", count(trace.toolCalls), trace.toolCalls, budget.max_tool_calls, count],
		["Time", duration(trace.now), Math.round(trace.now), budget.max_seconds && budget.max_seconds * 1000, duration],
	].filter(([, , , limit]) => limit !== undefined);
	return html`<${Section} title="Budget">
		${limits.length === 0 && html`<p class="quiet">The run has no limit of its own.</p>`}
		${limits.map(
			([name, shown, used, limit, format]) => html`<div class="limit">
				<span>${name}</span><span class="figure">${shown}<span class="quiet"> of ${format(limit)}</span></span>
				<${Meter} percent=${share(used, limit)} />
			</div>`,
		)}
	<//>`;
}

function Costs({ by, bill, total }) {
	const sums = [...Map.groupBy(bill, (line) => line[by])]
		.map(([name, lines]) => [name, lines.reduce((sum, line) => sum.add(line.usage), new Usage())])
		.sort(([, a], [, b]) => Number(b.cost - a.cost));
	if (sums.length === 0) return null;
	return html`<table class="costs by-${by}">
		<thead><tr><th>By ${by}</th><th>Calls</th><th>Tokens</th><th>Cost</th></tr></thead>
		<tbody>
			${sums.map(
				([name, usage]) => html`<tr>
					<th scope="row"><${Meter} percent=${share(usage.cost, total.cost)} /><span class="clip" title=${name}>${name || `(no ${by})`}</span></th>
					<td>${count(usage.calls)}</td><td>${count(usage.tokens)}</td><td><${Price} usage=${usage} /></td>
				</tr>`,
			)}
		</tbody>
	</table>`;
}
