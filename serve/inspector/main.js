// Starts the page. What it knows is in store.js, and views/ draws that.

import { html, render } from "./html.js";
import { connect, followAddress, lookAgain } from "./actions.js";
import { onChange } from "./store.js";
import { applyTheme } from "./theme.js";
import { App } from "./views/app.js";

const LIST_INTERVAL_MS = 3000;

applyTheme();
onChange(() => render(html`<${App} />`, document.getElementById("app")));
addEventListener("hashchange", followAddress);
document.addEventListener("visibilitychange", lookAgain);
connect();

(async () => {
	for (;;) {
		await new Promise((wake) => setTimeout(wake, LIST_INTERVAL_MS));
		await lookAgain();
	}
})();
