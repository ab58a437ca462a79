// Money and tokens. An amount is a BigInt of 1e-12 dollars, as model.USD is, and never a float.

const PLACES = 12;

/** Reads a decimal string such as "0.00021672". */
export function amount(text = "0") {
	const [whole, fraction = ""] = text.split(".");
	return BigInt(whole + fraction.padEnd(PLACES, "0"));
}

/** Writes an amount with all its digits, and at least those of cents. */
export function dollars(value) {
	const digits = (value < 0n ? -value : value).toString().padStart(PLACES + 1, "0");
	return `${value < 0n ? "-" : ""}$${digits.slice(0, -PLACES)}.${digits.slice(-PLACES).replace(/0+$/, "").padEnd(2, "0")}`;
}

/** Returns part as a percentage of whole, for the width of a bar. */
export function share(part, whole) {
	if (BigInt(whole) <= 0n) return part > 0 ? 100 : 0;
	return Math.min(Number((BigInt(part) * 10000n) / BigInt(whole)) / 100, 100);
}

/** A sum of the server's usages. */
export class Usage {
	calls = 0;
	prompt = 0;
	completion = 0;
	tokens = 0;
	cached = 0;
	reasoning = 0;
	cost = 0n;
	/** How many calls have a cost that is not known, and so not in cost. */
	unpriced = 0;

	static of(usage) {
		return new Usage().add(usage);
	}

	add(usage = {}) {
		this.calls += usage.model_calls ?? 0;
		this.prompt += usage.prompt_tokens ?? 0;
		this.completion += usage.completion_tokens ?? 0;
		this.tokens += usage.total_tokens ?? 0;
		this.cached += usage.cached_tokens ?? 0;
		this.reasoning += usage.reasoning_tokens ?? 0;
		this.unpriced += usage.unpriced_calls ?? 0;
		this.cost += amount(usage.cost);
		return this;
	}

	/** The cost, which is never passed off as complete when it is not. */
	get price() {
		if (this.unpriced <= 0) return dollars(this.cost);
		return this.cost === 0n ? "unknown" : "≥ " + dollars(this.cost);
	}
}
