// Between a JSON Schema and a form. The server validates; this only has to keep what was typed.

import { fault, isObject, object } from "./json.js";

/** Follows references within the document, and takes "this or null" for this. */
function resolve(schema, root) {
	for (let hops = 0; hops < 16 && isObject(schema); hops++) {
		const { $ref, anyOf, oneOf, ...own } = schema;
		const options = (anyOf ?? oneOf)?.filter((option) => option.type !== "null");
		let inner;
		if ($ref?.startsWith("#")) inner = $ref.split("/").slice(1).reduce((at, key) => at?.[key], root);
		else if (options?.length === 1) inner = options[0];
		else return schema;
		schema = { ...inner, ...own };
	}
	return {};
}

function typeOf(schema) {
	const types = [schema.type].flat().filter((type) => type !== "null");
	return types.length === 1 ? types[0] : undefined;
}

function kindOf(schema) {
	if (schema.enum) return "choice";
	const type = typeOf(schema);
	return ["string", "boolean", "integer", "number"].includes(type) ? type : "json";
}

/** Returns a field for each property of an object or, for anything else, one with no key. */
export function fieldsOf(document, label) {
	const root = resolve(document, document);
	const field = (schema, more) => ({ schema, kind: kindOf(schema), ...more });
	const properties = Object.entries((typeOf(root) === "object" && root.properties) || {});
	if (properties.length === 0) return [field(root, { name: "value", label, required: true })];
	return properties.map(([key, property], i) => {
		const schema = resolve(property, document);
		return field(schema, { key, name: "field" + i, label: schema.title ?? key, required: root.required?.includes(key) ?? false });
	});
}

/** Returns the JSON text of a filled form, or throws what is wrong with it. */
export function valueOf(fields, data) {
	const entries = fields.map((field) => [field.key, textOf(field, data.get(field.name))]);
	return fields[0].key === undefined ? entries[0][1] : object(entries);
}

function textOf({ kind, label, required }, typed) {
	if (kind === "boolean") return String(typed !== null);
	if (!typed && !required) return undefined;
	if (kind === "string") return JSON.stringify(typed);
	// A number stays the digits that were typed, but a browser also takes ".5" and "007".
	if (kind === "number" || kind === "integer") return typed.replace(/^(-?)0*(\d*)/, (_, sign, whole) => sign + (whole || "0"));
	const wrong = fault(typed ?? "");
	if (wrong) throw new Error(`${label} is not JSON: ${wrong}`);
	return typed;
}
