// The selected row of the timeline, with the messages if it is a model call.

import { path } from "../api.js";
import { count, duration, plural } from "../format.js";
import { Component, html } from "../html.js";
import { may } from "../store.js";
import { Text } from "./text.js";
import { titleOf } from "./timeline.js";
import { Facts, Icon, Load, Section, Status } from "./widgets.js";

export function Details({ watch }) {
	const span = watch.selected;
	if (!span) return html`<p class="quiet empty">Select a row of the timeline, or a node of the graph.</p>`;
	const { kind, event, usage } = span;
	const { model = {}, call } = event;
	const said = span.draft ?? span;
	const part = (n, what) => (n > 0 ? ` (${count(n)} ${what})` : "");
	const section = (title, text, look) => text && html`<${Section} title=${title}><div class=${look}><${Text} text=${text} /></div><//>`;
	const readable = model.operation === "chat" && may("inspect");
	return html`<div key=${span.id} class="details">
		<header class="kind-${kind}"><${Icon} name=${kind} /><h2 class="clip">${titleOf(span)}</h2><${Status} status=${span.status} /></header>
		<${Facts} rows=${[
			["At", span.path],
			["Asked for", model.requested !== span.name && model.requested],
			["Provider", model.provider],
			["Operation", model.operation !== "chat" && model.operation],
			["Finish", model.finish_reason],
			["Time", kind !== "retry" && duration((span.ended ?? watch.trace.now) - span.began)],
			["Next in", kind === "retry" && duration(event.delay_ms ?? 0)],
			["Tokens", usage.tokens > 0 && `${count(usage.prompt)} in${part(usage.cached, "cached")}, ${count(usage.completion)} out${part(usage.reasoning, "reasoning")}`],
			["Cost", (usage.calls > 0 || usage.cost !== 0n) && usage.price + (kind === "model" ? "" : ` in ${plural(usage.calls, "call")}`)],
			["Recorded", span.replayed && "earlier, and not done again"],
		]} />
		${span.node === span && span.status === "done" && may("inspect") &&
		html`<button onClick=${() => watch.choose({ tab: "state", step: span })}>State after this step</button>`}
		${section("Error", span.error, "error")}
		${section("Arguments", call?.arguments)}
		${readable
			? html`<${Load} url=${path`runs/${watch.id}/events/${event.id}/messages`}>${(exchange) => html`<${Exchange} ...${exchange} />`}<//>`
			: [
					section("Reasoning", said.reasoning, "quiet"),
					section({ tool: "Result", guardrail: "Reason" }[kind] ?? "Answer", said.text),
					said.media.length > 0 && html`<${Part} ...${said.media[0]} />`,
				]}
	</div>`;
}

/** A long conversation shows its end, and this many more messages at each press. */
const MESSAGES = 30;

class Exchange extends Component {
	render({ messages, answer }, { shown = MESSAGES }) {
		const first = Math.max(messages.length - shown, 0);
		return html`
			<${Section} title="Sent">
				${first > 0 && html`<button class="link" onClick=${() => this.setState({ shown: shown + MESSAGES })}>${plural(first, "earlier message")}</button>`}
				${messages.slice(first).map((message, i) => html`<${Message} key=${first + i} ...${message} />`)}
			<//>
			${answer.parts.length > 0 && html`<${Section} title="Answer"><${Message} ...${answer} /><//>`}
		`;
	}
}

const Message = ({ role, parts }) =>
	html`<article class="message role-${role}"><h4>${role}</h4>${parts.map((part) => html`<${Part} ...${part} />`)}</article>`;

const CAPTIONS = { reasoning: "Reasoning", tool_call: "Calls", tool_result: "Result of", citation: "Cites" };

/** Media is only named, and the URL of a citation is no link: a model chose it. */
function Part({ type, text = "", name, mime, bytes }) {
	if (type === "text") return html`<${Text} text=${text} />`;
	if (!CAPTIONS[type]) return html`<p class="caption">${[type, mime, bytes && plural(bytes, "byte")].filter(Boolean).join(", ")}</p>`;
	return html`<p class="caption">${CAPTIONS[type]} ${name && html`<code>${name}</code>`}</p><${Text} text=${text} />`;
}
