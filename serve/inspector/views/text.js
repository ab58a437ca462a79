// Text from models, tools and users.

import { count } from "../format.js";
import { codePoint, Component, html } from "../html.js";
import { fault, layOut } from "../json.js";

/** How many characters are shown until the reader asks for all. */
const CLIP = 4000;
/** Beyond this many tokens JSON is not coloured, which takes an element for each. */
const MOST_COLOURED = 1500;

const isDocument = (text) => /^\s*[{[]/.test(text) && !fault(text);

function coloured(pieces, draw) {
	if (pieces.length > MOST_COLOURED) return draw(pieces.map(([, text]) => text).join(""));
	return pieces.map(([kind, text]) => (kind ? html`<span class=${kind}>${draw(text)}</span>` : draw(text)));
}

/** Returns the pieces that have the first characters. */
function head(pieces, room) {
	const kept = [];
	for (const [kind, text] of pieces) {
		kept.push([kind, text.slice(0, room)]);
		if ((room -= text.length) <= 0) break;
	}
	return kept;
}

/** Prose, or JSON if that is what it is. */
export class Text extends Component {
	shouldComponentUpdate({ text }, { whole }) {
		return text !== this.props.text || whole !== this.state.whole;
	}

	render({ text }, { whole }) {
		const clipped = !whole && text.length > CLIP;
		const room = clipped ? CLIP : Infinity;
		return html`
			${isDocument(text) ? html`<pre class="code">${coloured(head(layOut(text), room), (piece) => piece)}</pre>` : html`<p class="prose" dir="auto">${text.slice(0, room)}</p>`}
			${clipped && html`<button class="link" onClick=${() => this.setState({ whole: true })}>Show all ${count(text.length)} characters</button>`}
		`;
	}
}

/** What has no shape of its own, or that of a space. */
const UNSEEN = /(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;
const BEYOND_ASCII = /([^ -~\n]+)/;
/** How many code points a tooltip lists. */
const LISTED = 16;

function unmistakable(text) {
	return text.split(BEYOND_ASCII).map((run, i) => {
		if (i % 2 === 0) return run;
		const title = [...run].slice(0, LISTED).map(codePoint).join(" ");
		return html`<mark title=${title}>${run.replace(UNSEEN, (char) => `‹${codePoint(char)}›`)}</mark>`;
	});
}

/**
 * Text that somebody is to vouch for. It is never clipped, stands in the order of its characters
 * whatever their script, and has a mark on all that is not ASCII, such as a Cyrillic "а".
 */
export class Exact extends Component {
	shouldComponentUpdate({ text }) {
		return text !== this.props.text;
	}

	render({ text }) {
		return html`<pre class="code exact">${isDocument(text) ? coloured(layOut(text), unmistakable) : unmistakable(text)}</pre>`;
	}
}
