// The fields for a commitment's terms and labels, in a new commitment and in one that is edited.
import { Problem } from "../api.js";
import { checkbox, field, lines, listOf, numberOf, wholeNumber } from "../fields.js";
import { projectLabel, projectRef } from "../projects.js";

// A label's value may have commas, but is always one line.
export const labelField = (text) => lines("Labels", "labels", text, "One name=value in each line. Tenants do not see them.");

export function labelsIn(text) {
  const labels = new Map();
  for (const line of text.split("\n").map((part) => part.trim()).filter(Boolean)) {
    const [, name, value] = line.match(/^([^=]+?)\s*=\s*(.+)$/s) ?? [];
    if (!name) throw new Problem(400, `the label "${line}" is not of the form name=value`);
    if (labels.has(name)) throw new Problem(400, `the label "${name}" is given twice`);
    labels.set(name, value);
  }
  return Object.fromEntries(labels);
}

const limitField = (v, hint) => wholeNumber("Most servers on one host", "max_per_host", { value: v.max_per_host }, hint);

const capFields = (v, hint) => [
  wholeNumber("Cap on cores", "cap_cores", { value: v.cap_cores }, hint),
  wholeNumber("Cap on local disk, in GiB", "cap_disk_gb", { min: 0, value: v.cap_disk_gb }, "Zero suits servers that boot from volumes."),
];

const sharingFields = (v) => [
  field("Share with projects", "projects", { value: v.projects }, "Names or IDs, with commas between them."),
  field("Share with domains", "domains", { value: v.domains }),
];

const capIn = (v) => ({ cores: numberOf(v.cap_cores), disk_gb: numberOf(v.cap_disk_gb) });
const sharingIn = (v) => ({ projects: listOf(v.projects).map(projectRef), domains: listOf(v.domains) });

export const termFields = () => [
  checkbox("Only servers of exactly this flavor may use it", "exact"), limitField({}, "Only with an exact flavor."),
  capFields({}, "With both caps empty, the group's default applies."), sharingFields({}),
];

export const termsIn = (v) => ({
  exact: Boolean(v.exact), max_per_host: numberOf(v.max_per_host),
  cap: v.cap_cores || v.cap_disk_gb ? capIn(v) : undefined,
  shared_with: v.projects || v.domains ? sharingIn(v) : undefined,
});

// labelChanges names only the labels that were edited, since the API leaves the others alone. An empty value removes one.
function labelChanges(before, after) {
  const [old, next] = [before, after].map((text) => new Map(Object.entries(labelsIn(text))));
  const changed = [...new Set([...old.keys(), ...next.keys()])].filter((name) => old.get(name) !== next.get(name));
  return changed.length > 0 ? Object.fromEntries(changed.map((name) => [name, next.get(name) ?? ""])) : undefined;
}

// editorOf returns the fields that a commitment can change, and the way from their values to an update. That has
// only what was edited: a default cap follows the amount, and would become a fixed one if it were sent back.
export function editorOf(c) {
  const { projects = [], domains = [] } = c.shared_with ?? {};
  const was = {
    max_per_host: String(c.max_per_host || ""), cap_cores: String(c.cap?.cores || ""), cap_disk_gb: String(c.cap?.disk_gb ?? ""),
    projects: projects.map((project) => projectLabel({ project })).join(", "), domains: domains.join(", "),
    labels: Object.entries(c.labels ?? {}).map(([name, value]) => `${name}=${value}`).join("\n"),
  };
  return {
    fields: () => [
      c.exact ? limitField(was, "Empty means no limit.") : c.resource === "ram" && capFields(was, "With both caps empty, it has none."),
      sharingFields(was), labelField(was.labels),
    ],
    changeOf(v) {
      const edited = (...names) => names.some((name) => name in v && v[name] !== was[name]);
      const change = {
        max_per_host: edited("max_per_host") ? Number(v.max_per_host) : undefined,
        cap: edited("cap_cores", "cap_disk_gb") ? capIn(v) : undefined,
        shared_with: edited("projects", "domains") ? { ...sharingIn(v), ...!edited("projects") && { projects } } : undefined,
        labels: labelChanges(was.labels, v.labels),
      };
      if (Object.values(change).every((part) => part === undefined)) throw new Problem(400, "nothing has been edited");
      return change;
    },
  };
}
