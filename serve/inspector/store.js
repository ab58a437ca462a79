// All that the views share. However many changes come within a frame, they are drawn once.

export const state = {
	/** The answers to GET /me and GET /pipelines. */
	me: null,
	pipelines: [],
	/** Set after a 401, until there is another token. */
	locked: false,
	/** Why the server could not be asked, if it could not. */
	trouble: "",
	/** The list: which statuses it shows, how many pages, and whether there is another. */
	runs: null,
	statuses: "",
	pages: 1,
	more: false,
	/** The Watch of the selected run. */
	watch: null,
	/** A function that draws the open dialog. */
	dialog: null,
};

let draw = () => {};
let due = false;

export function onChange(listener) {
	draw = listener;
}

export function update(changes) {
	Object.assign(state, changes);
	if (due) return;
	due = true;
	requestAnimationFrame(() => {
		due = false;
		draw();
	});
}

export const may = (permission) => state.me.permissions[permission];
