// The frame of the page, and what stands in it when there is no run to show.

import { connect, signIn } from "../actions.js";
import { token } from "../address.js";
import { html } from "../html.js";
import { state } from "../store.js";
import { Form } from "./form.js";
import { Run } from "./run.js";
import { Runs } from "./runs.js";
import { openStart } from "./start.js";
import { Brand, Icon } from "./widgets.js";

export function App() {
	const { me, locked, trouble, watch, dialog } = state;
	if (locked) return html`<${SignIn} />`;
	if (!me) {
		return html`<main class="gate">
			<${Brand} />
			<p role="alert">${trouble}</p>
			${trouble && html`<button onClick=${connect}>Try again</button>`}
		</main>`;
	}
	return html`<div class="shell">
		<button class="skip" onClick=${() => document.querySelector("main").focus()}>Skip to the run</button>
		<${Runs} />
		<main tabindex="-1">
			${me.notice && html`<p class="notice"><${Icon} name="info" />${me.notice}</p>`}
			${trouble && html`<p class="notice bad" role="alert"><${Icon} name="failed" />${trouble}</p>`}
			${watch ? html`<${Run} key=${watch.id} watch=${watch} />` : html`<${Welcome} />`}
		</main>
		${dialog?.()}
	</div>`;
}

function Welcome() {
	return html`<div class="welcome">
		<h1>Start a run</h1>
		<p class="quiet">Its graph, its calls and its cost appear here as it works.</p>
		${state.pipelines.map(
			(p) => html`<button onClick=${() => openStart(p.name)}><strong>${p.name}</strong><span class="quiet">${p.description}</span></button>`,
		)}
	</div>`;
}

function SignIn() {
	return html`<main class="gate">
		<${Brand} />
		<${Form} send=${(data) => signIn(data.get("token").trim())}>
			<label class="field">
				<span>Token</span>
				<input name="token" type="password" pattern="[ -~]+" autocomplete="off" required ref=${focus} />
				<small role="alert">${token() ? "The server has refused the last token." : "The server asks who you are."} It is kept for this tab only.</small>
			</label>
			<button class="primary">Sign in</button>
		<//>
	</main>`;
}

const focus = (element) => void element?.focus();
