// The one way in which anything gets onto the page: as elements and text nodes, never as markup.

import htm from "./lib/htm.mjs";
import { Component, h } from "./lib/preact.mjs";

export { Component, createRef, render } from "./lib/preact.mjs";

/** Characters that a browser would obey or drop, where a reader should see them. */
const OBEYED = /(?![\n\t]|\r\n)[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;

export const codePoint = (char) => "U+" + char.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");

function reveal(child) {
	if (typeof child === "string") return child.replace(OBEYED, (char) => `‹${codePoint(char)}›`);
	return Array.isArray(child) ? child.map(reveal) : child;
}

export const html = htm.bind(function (type, props, ...children) {
	this[0] = 3; // htm would otherwise reuse elements without values, which then never redraw
	return h(type, props, ...children.map(reveal));
});

/** Returns a component that is drawn again only when a property has changed. A run at work redraws the page at each frame. */
export const memo = (draw) =>
	class extends Component {
		shouldComponentUpdate(next) {
			return Object.keys(next).some((key) => next[key] !== this.props[key]);
		}

		render = draw;
	};
