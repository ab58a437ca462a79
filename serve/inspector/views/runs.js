// The list of runs, beside the page.

import { refreshRuns } from "../actions.js";
import { linkTo } from "../address.js";
import { fromNow, moment, shortID } from "../format.js";
import { html, memo } from "../html.js";
import { state } from "../store.js";
import { switchTheme } from "../theme.js";
import { Usage } from "../usage.js";
import { openStart } from "./start.js";
import { Brand, Icon, toneOf } from "./widgets.js";

const FILTERS = { All: "", Active: "running,suspended", Paused: "paused", Failed: "failed" };

export function Runs() {
	const { runs, statuses, pages, more, watch, me } = state;
	// Tab stops at one run, and the arrows lead to the others.
	const stop = runs?.find((run) => run.id === watch?.id) ?? runs?.[0];
	return html`<nav class="runs" aria-label="Runs">
		<header>
			<${Brand} />
			<button class="primary" onClick=${() => openStart()}><${Icon} name="plus" />New run</button>
		</header>
		<div class="segments" role="group" aria-label="Status">
			${Object.entries(FILTERS).map(
				([label, wanted]) => html`<button aria-pressed=${wanted === statuses} onClick=${() => refreshRuns({ statuses: wanted, pages: 1 })}>${label}</button>`,
			)}
		</div>
		<ul onKeyDown=${moveFocus}>
			${runs?.map((run) => {
				const current = run.id === watch?.id;
				return html`<${Entry} key=${run.id} run=${run} stop=${run === stop} current=${current} report=${current && watch.report} />`;
			})}
			${runs?.length === 0 && !more && html`<li class="quiet empty">No runs${statuses ? " with this status" : " yet"}.</li>`}
			${more && html`<li class="empty"><button class="link" onClick=${() => refreshRuns({ pages: pages + 1 })}>Older runs</button></li>`}
		</ul>
		<footer>
			<${Icon} name="agent" /><span class="clip">${me.subject}</span>
			<button class="bare" aria-label="Switch between light and dark" title="Light or dark" onClick=${switchTheme}><${Icon} name="theme" /></button>
		</footer>
	</nav>`;
}

const Entry = memo(({ run, stop, current, report }) => {
	const { status, usage } = report || run;
	// The list has the cost of a run at work only as of when it was taken up.
	const price = status === "running" && !current ? "" : Usage.of(usage).price;
	return html`<li>
		<a href=${linkTo(run.id)} aria-current=${current} tabindex=${stop ? 0 : -1}>
			<span class=${toneOf(status)} role="img" aria-label=${status} title=${status}><${Icon} name=${toneOf(status)} /></span>
			<strong class="clip">${run.pipeline}</strong>
			<span class="figure">${price}</span>
			<span class="quiet clip"><code>${shortID(run.id)}</code>${run.subject !== state.me.subject && " · " + run.subject}</span>
			<time class="quiet figure" title=${moment(run.created)}>${fromNow(run.created)}</time>
		</a>
	</li>`;
});

function moveFocus(event) {
	const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
	if (!side) return;
	event.preventDefault();
	event.target.closest("li")?.[side]?.firstElementChild?.focus();
}
