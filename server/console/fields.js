// The fields of a task's form, and the way back from what was typed to what the API takes.
import { Problem } from "./api.js";
import { h } from "./dom.js";
import { term } from "./glossary.js";

export function field(label, name, attributes, hint) {
  return h("label", { "data-key": name }, h("span", null, term(label)),
    h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes }), hint && h("small", null, hint));
}

export function lines(label, name, text, hint) {
  return h("label", { "data-key": name }, h("span", null, term(label)), h("textarea", { name, rows: 3, spellcheck: "false" }, text), h("small", null, hint));
}

// choice takes options as [value, label].
export function choice(label, name, options, chosen) {
  return h("label", { "data-key": name }, h("span", null, term(label)),
    h("select", { name }, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text))));
}

export const checkbox = (label, name) => h("label", { class: "check", "data-key": name }, h("input", { type: "checkbox", name }), label);
export const wholeNumber = (label, name, attributes, hint) => field(label, name, { type: "number", min: 1, step: 1, ...attributes }, hint);

// The browser's field has no time zone. The console is in UTC throughout.
export const toField = (time) => time && new Date(time).toISOString().slice(0, 16);
export const timeField = (label, name, time, attributes, hint) =>
  field(`${label} (UTC)`, name, { type: "datetime-local", value: toField(time), max: "9999-12-31T23:59", ...attributes }, hint);

export function timeOf(text) {
  if (!text) return undefined;
  const time = new Date(`${text}Z`);
  if (Number.isNaN(time.getTime())) throw new Problem(400, `"${text}" is not a time such as 2027-01-31T09:00`);
  return time.toISOString();
}

export const numberOf = (text) => text ? Number(text) : undefined;
export const listOf = (text) => text.split(",").map((item) => item.trim()).filter(Boolean);
export const mibOf = (gib) => Math.round(Number(gib) * 1024);

// newID lets a create be repeated safely after an answer was lost. Pages without TLS have no randomUUID.
export const newID = () => [...crypto.getRandomValues(new Uint8Array(16))].map((byte) => byte.toString(16).padStart(2, "0")).join("");
