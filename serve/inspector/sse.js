// Reads the server's events. EventSource cannot send a token.

/**
 * Yields the events that each piece of a stream completes. It takes what package serve writes:
 * the data of an event is one line of JSON, with its id in it.
 */
export async function* batches(body) {
	const reader = body.pipeThrough(new TextDecoderStream()).getReader();
	let rest = "";
	for (let piece; !(piece = await reader.read()).done; ) {
		const lines = piece.value.split("\n");
		lines[0] = rest + lines[0];
		rest = lines.pop();
		yield lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice("data:".length)));
	}
}
