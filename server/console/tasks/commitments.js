import { call, get, getAll } from "../api.js";
import { h } from "../dom.js";
import { checkbox, choice, field, mibOf, newID, timeField, timeOf, toField, wholeNumber } from "../fields.js";
import { committed, size } from "../format.js";
import { caveats, facts, note, when } from "../parts.js";
import { learnProjects, projectAttributes, projectLabel, projectOf, projectRef } from "../projects.js";
import { labelsOf, termsOf } from "../views/commitments.js";
import { editorOf, labelField, labelsIn, termFields, termsIn } from "./terms.js";

const pathOf = ({ id }) => `commitments/${encodeURIComponent(id)}`;
const endOf = (c) => c.end ? when(c.end) : "never";

function previewOf(c, before) {
  const textOf = (nodes) => h("div", null, nodes).textContent;
  const change = (show) => [show(c), before && textOf(show(before)) !== textOf(show(c)) && note("Now: ", show(before))];
  const optional = (name, show) => [c, before].some((x) => x && show(x).length > 0) && [name, change((x) => show(x).length > 0 ? show(x) : "none")];
  return [
    facts([
      ["Project", projectOf(c)], ["Group", c.group], ["Zone", c.zone], ["Amount", change((x) => committed(x))],
      optional("Terms", termsOf), optional("Labels", labelsOf),
      ["Start (UTC)", when(c.start ?? c.created)], ["End (UTC)", change(endOf)], ["Room kept", change((x) => size(x.room ?? {}, x.devices))],
    ]),
    h("p", null, c.state === "planned"
      ? "It keeps no room until it starts, and may find none then."
      : c.state === "accepted" ? "The room is there, and is reserved when you confirm." : `It would be ${c.state}: ${c.reason}.`),
    caveats(c),
  ];
}

function requestOf(values, id) {
  const [kind, name] = values.what.split(/:(.*)/s);
  const amount = values.unit === "gib" ? { amount: mibOf(values.amount) }
    : values.unit === "cores" ? { amount: Number(values.amount), resource: "cores" } : { count: Number(values.amount) };
  return {
    id: values.id || id, project: projectRef(values.project), zone: values.zone, [kind]: name, ...amount, ...termsIn(values),
    start: timeOf(values.start), end: timeOf(values.end), guaranteed: Boolean(values.guaranteed), labels: labelsIn(values.labels),
  };
}

export async function createCommitment({ project }, { status }) {
  const groups = await getAll("flavor-groups");
  const id = newID();
  return {
    title: "New commitment",
    fields: () => [
      field("Project", "project", { ...projectAttributes, required: true, value: project && projectLabel({ project }) }),
      choice("Zone", "zone", status.zones.filter((z) => z.name).map((z) => [z.name, z.name])),
      choice("Flavor group or flavor", "what", [
        ...groups.filter((g) => !g.solo).map((g) => [`group:${g.name}`, `Group ${g.name}`]),
        ...groups.flatMap((g) => g.flavors).map((f) => [`flavor:${f.name}`, `Flavor ${f.name}`]),
      ]),
      field("ID", "id", { placeholder: "Random", maxlength: 64 }),
      wholeNumber("Amount", "amount", { required: true }),
      choice("Unit", "unit", [["gib", "GiB of RAM"], ["cores", "Cores"], ["servers", "Servers of the flavor"]]),
      timeField("Start", "start", null, null, "Empty means now."),
      timeField("End", "end", null, null, "Empty means never."),
      labelField(),
      checkbox("Keep the room from now on, although it starts later", "guaranteed"),
      h("details", { "data-key": "terms" }, h("summary", null, "Terms"), h("div", { class: "fields" }, termFields())),
    ],
    async preview(values) {
      const commitment = await call("POST", "commitments?dry_run=true", requestOf(values, id));
      await learnProjects(commitment);
      return previewOf(commitment);
    },
    confirm: "Create",
    async apply(values) {
      const c = await call("POST", "commitments", requestOf(values, id));
      return `project ${projectLabel(c)} has committed to ${committed(c)}`;
    },
  };
}

// update sends the revision that the dialog shows, so that it overwrites nobody's change unseen.
function update(c, title, fields, changeOf) {
  const send = (values, query = "") => call("PATCH", pathOf(c) + query, { ...changeOf(values), revision: c.revision });
  return {
    title,
    fields,
    async preview(values) {
      const changed = await send(values, "?dry_run=true");
      await learnProjects(changed);
      return previewOf(changed, c);
    },
    confirm: "Change",
    apply: async (values) => `the commitment of ${projectLabel(await send(values))} is changed`,
  };
}

export async function resizeCommitment(subject) {
  const c = await get(pathOf(subject));
  if (c.exact) {
    return update(c, "Resize the commitment", () => wholeNumber(`Servers of ${c.flavor}`, "count", { required: true, value: c.count }),
      ({ count }) => ({ count: Number(count) }));
  }
  const inRAM = c.resource === "ram";
  return update(c, "Resize the commitment",
    () => inRAM
      ? field("Amount in GiB", "amount", { type: "number", min: 0.001, step: "any", required: true, value: c.amount / 1024 })
      : wholeNumber("Amount in cores", "amount", { required: true, value: c.amount }),
    ({ amount }) => ({ amount: inRAM ? mibOf(amount) : Number(amount) }));
}

export async function extendCommitment(subject) {
  const c = await get(pathOf(subject));
  return update(c, "Move the commitment's end", () => timeField("End", "end", c.end, null, "Empty means never."),
    ({ end }) => end ? { end: end === toField(c.end) ? c.end : timeOf(end) } : { never_ends: true });
}

export async function editCommitment(subject) {
  const c = await get(pathOf(subject));
  await learnProjects(c);
  const { fields, changeOf } = editorOf(c);
  return update(c, "Edit the terms and labels", fields, changeOf);
}

export function endCommitment(subject) {
  return {
    title: "End the commitment now",
    async preview() {
      const c = await get(pathOf(subject));
      return [
        facts([
          ["Project", projectOf(c)], ["Group", c.group], ["Zone", c.zone], ["Amount", committed(c)], ["Used", committed(c, c.used ?? 0)],
          ["Room kept", c.state === "planned" ? "None yet" : size(c.room ?? {}, c.devices)],
        ]),
        h("p", null, "Its servers keep running. Its unused room becomes free for anyone, so a new commitment may not get it back."),
      ];
    },
    confirm: "End it",
    async apply() {
      await call("DELETE", pathOf(subject));
      return "the commitment has ended";
    },
  };
}
