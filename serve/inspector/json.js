// JSON that keeps what it says. JSON.parse alone rounds large numbers and drops repeated keys.

/** Parses text, so that JSON.stringify gives each number back as it was. */
export function parse(text) {
	return JSON.parse(text, (_, value, context) => {
		const altered = typeof value === "number" && !Number.isSafeInteger(value) && context && String(value) !== context.source;
		return altered ? JSON.rawJSON(context.source) : value;
	});
}

/** Whether parse has had to round a number within value, as it does in a browser without JSON.rawJSON. */
export function isRounded(value) {
	if (typeof value === "object" && value !== null) return !JSON.rawJSON && Object.values(value).some(isRounded);
	return !JSON.rawJSON && Number.isInteger(value) && !Number.isSafeInteger(value);
}

export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value) && !JSON.isRawJSON?.(value);

/** Returns why text is not JSON, or "". */
export function fault(text) {
	try {
		JSON.parse(text);
		return "";
	} catch (error) {
		return error.message;
	}
}

/** Writes an object from its keys and the JSON text of their values. An undefined one is left out. */
export function object(entries) {
	const members = entries.filter(([, text]) => text !== undefined).map(([key, text]) => `${JSON.stringify(key)}:${text}`);
	return `{${members.join(",")}}`;
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/g;
/** Beyond this depth lines are not indented further, or their length would grow with its square. */
const DEEPEST = 12;

/** Lays out valid JSON as pieces of [kind, text], and changes nothing but the space between tokens. */
export function layOut(text) {
	const tokens = text.match(TOKEN);
	let depth = 0;
	const line = (change) => "\n" + "  ".repeat(Math.min((depth += change), DEEPEST));
	return tokens.map((token, i) => {
		if (token === "{" || token === "[") return ["", token + line(1)];
		if (token === "}" || token === "]") return ["", line(-1) + token];
		if (token === ",") return ["", token + line(0)];
		if (token === ":") return ["", ": "];
		if (token[0] === '"') return [tokens[i + 1] === ":" ? "key" : "string", token];
		return ["literal", token];
	});
}
