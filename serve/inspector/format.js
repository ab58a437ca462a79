// Numbers and times for people.

const whole = new Intl.NumberFormat("en");
const relative = new Intl.RelativeTimeFormat("en", { style: "narrow" });
const absolute = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

export const count = (n) => whole.format(n);
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;
export const moment = (time) => absolute.format(new Date(time));
export const shortID = (id) => (/^[0-9a-f]{32}$/.test(id) ? id.slice(0, 8) : id);

export function duration(ms) {
	if (ms < 1000) return `${Math.max(Math.floor(ms), 0)} ms`;
	if (ms < 60_000) return `${(ms / 1000).toFixed(ms < 10_000 ? 2 : 1)} s`;
	const minutes = Math.floor(ms / 60_000);
	return minutes < 60 ? `${minutes}m ${Math.floor(ms / 1000) % 60}s` : `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

const UNITS = { day: 86_400_000, hour: 3_600_000, minute: 60_000 };

export function fromNow(time) {
	const ms = new Date(time) - Date.now();
	for (const [unit, length] of Object.entries(UNITS)) {
		if (Math.abs(ms) >= length) return relative.format(Math.round(ms / length), unit);
	}
	return "now";
}
