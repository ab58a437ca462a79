// Forms: sending one, the fields of a schema, and the dialog that holds some.

import { Component, createRef, html } from "../html.js";
import { update } from "../store.js";

/** Calls send with its data and the value of the button that was pressed, and shows what that throws. */
export class Form extends Component {
	#busy = false;

	#submit = async (event) => {
		event.preventDefault();
		if (this.#busy) return;
		this.#busy = true;
		this.setState({ error: "" });
		try {
			await this.props.send(new FormData(event.target), event.submitter?.value);
		} catch (error) {
			this.setState({ error: error.message });
		}
		this.#busy = false;
		this.forceUpdate();
	};

	render({ children }, { error }) {
		return html`<form onSubmit=${this.#submit} onKeyDown=${submitByShortcut} aria-busy=${this.#busy}>
			${children}${error && html`<p class="error" role="alert" ref=${bringIntoView}>${error}</p>`}
		</form>`;
	}
}

const bringIntoView = (element) => void element?.scrollIntoView({ block: "nearest" });

/** Enter makes a new line in a text area, so with Ctrl or Cmd it sends. */
function submitByShortcut({ key, ctrlKey, metaKey, target }) {
	if (key === "Enter" && (ctrlKey || metaKey) && target.localName === "textarea") target.form.requestSubmit();
}

export const Fields = ({ fields }) =>
	fields.map(
		(field) => html`<label class="field field-${field.kind}" key=${field.name}>
			<span>${field.label}${!field.required && field.kind !== "boolean" && html` <i>optional</i>`}</span>
			${control(field)} ${field.schema.description && html`<small>${field.schema.description}</small>`}
		</label>`,
	);

function control({ kind, name, required, schema }) {
	const given = schema.default;
	const json = JSON.stringify(given, null, 2);
	switch (kind) {
		case "boolean":
			return html`<input type="checkbox" name=${name} defaultChecked=${given === true} />`;
		case "choice":
			return html`<select name=${name} required=${required}>
				<option value="">Choose…</option>
				${schema.enum.map((choice) => {
					const text = JSON.stringify(choice);
					return html`<option value=${text} defaultSelected=${text === json}>${typeof choice === "string" ? choice : text}</option>`;
				})}
			</select>`;
		case "integer":
		case "number": {
			const step = kind === "integer" ? 1 : "any";
			return html`<input type="number" name=${name} required=${required} step=${step} defaultValue=${json} />`;
		}
		case "string":
			return html`<textarea name=${name} rows="1" required=${required && schema.minLength > 0} defaultValue=${given} placeholder=${schema.examples?.[0]} />`;
		default: {
			const hint = "JSON" + ({ array: ", such as []", object: ", such as {}" }[schema.type] ?? "");
			return html`<textarea class="code" name=${name} rows="3" spellcheck=${false} required=${required} defaultValue=${json} placeholder=${hint} />`;
		}
	}
}

/** A modal form. The browser keeps the focus within it, and gives that back as it closes. */
export class Dialog extends Component {
	#element = createRef();

	componentDidMount() {
		this.#element.current.showModal();
	}

	componentWillUnmount() {
		this.#element.current.close();
	}

	render({ title, action, danger, send, children }) {
		const closed = ({ target }) => target.isConnected && update({ dialog: null });
		return html`<dialog ref=${this.#element} aria-labelledby="dialog-title" onClose=${closed}>
			<h2 id="dialog-title">${title}</h2>
			<${Form} send=${send}>
				${children}
				<div class="buttons">
					<button type="button" onClick=${() => this.#element.current.close()}>Back</button>
					<button class=${danger ? "danger" : "primary"}>${action}</button>
				</div>
			<//>
		</dialog>`;
	}
}
