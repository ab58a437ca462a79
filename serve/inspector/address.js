// The address names the selected run, and may bring a token.

/** Two servers below one origin each have their own. */
const TOKEN_KEY = "agentmesh token " + location.pathname;

// In a fragment a plus is no space, and tokens in base64 have some.
const fields = () => new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));

export const linkTo = (id) => "#run=" + encodeURIComponent(id);
export const selectedRun = () => fields().get("run");

export const token = () => sessionStorage.getItem(TOKEN_KEY);

/** Keeps a token for this tab. One that no header could carry is as none. */
export function keepToken(text) {
	if (/^[ -~]+$/.test(text)) sessionStorage.setItem(TOKEN_KEY, text);
	else sessionStorage.removeItem(TOKEN_KEY);
}

/** Moves a token out of the address bar, and reports whether there was one. */
export function takeToken() {
	const given = fields().get("token");
	if (given === null) return false;
	keepToken(given);
	const run = selectedRun();
	history.replaceState(null, "", location.pathname + location.search + (run ? linkTo(run) : ""));
	return true;
}
