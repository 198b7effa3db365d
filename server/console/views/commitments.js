import { get } from "../api.js";
import { h } from "../dom.js";
import { capOf, committed, number, relative, secondsSince, size } from "../format.js";
import {
  badge, caveats, filters, hidden, input, minute, note, PAGE, pager, poolFilter, poolLink, projectInput, section, select, sortable, table, taskButton, zoneSelect,
} from "../parts.js";
import { projectLabel } from "../projects.js";

const SOON_SECONDS = 30 * 86400;
const tones = { accepted: "good", reserving: "warn", degraded: "bad" };

function state(c) {
  return [
    badge(tones[c.state] ?? "plain", c.state),
    c.planned_short > 0 && [badge("bad", "Will not fit"), note(`Only ${committed(c, c.amount - c.planned_short)} would fit today.`)],
    (c.state === "reserving" || c.state === "degraded") && note(c.reason),
    caveats(c),
  ];
}

function end(c) {
  if (c.ended) return [minute(c.ended), note(c.status, c.ended_by && ` by ${c.ended_by}`)];
  if (!c.end) return "never";
  return [minute(c.end), -secondsSince(c.end) < SOON_SECONDS && note(badge("warn", `Ends ${relative(c.end)}`))];
}

// termsOf is empty for a commitment that has none.
export function termsOf(c) {
  const { projects = [], domains = [] } = c.shared_with ?? {};
  const others = [...projects.map((project) => projectLabel({ project })), ...domains.map((domain) => `domain ${domain}`)];
  return [
    c.exact && `Exactly ${number(c.count)} × ${c.flavor}`, c.max_per_host && `At most ${number(c.max_per_host)} per host`,
    c.cap && `Cap: ${capOf(c.cap)}`, others.length > 0 && `Shared with ${others.join(", ")}`,
  ].filter(Boolean).map((text) => h("div", null, text));
}

export const labelsOf = (c) => Object.entries(c.labels ?? {}).map(([name, value]) => h("div", null, `${name}: ${value}`));

function actions(c) {
  if (c.state === "ended") return null;
  if (c.source !== "local") return note("Changed in Limes");
  const { id } = c;
  return h("div", { class: "buttons" },
    taskButton("Resize", "resizeCommitment", { id }), taskButton("Extend", "extendCommitment", { id }),
    taskButton("Edit", "editCommitment", { id }), taskButton("End", "endCommitment", { id }));
}

// commitmentTable has headings that sort if the whole page is about it.
export function commitmentTable(items, session, none, heading = (label) => label) {
  return table(items, (c) => c.id, [
    [heading("Project", "project"), (c) => [poolLink(c), note(h("code", { class: "id", title: c.id }, c.id)), note(labelsOf(c))]],
    [heading("Zone", "zone"), (c) => [c.zone, note(c.group), note(termsOf(c))]],
    [heading("Amount", "amount"), (c) => committed(c), "number"],
    [heading("Used", "used"), (c) => c.state !== "ended" && c.state !== "planned" && committed(c, c.used ?? 0), "number"],
    ["State", state],
    ["Room kept", (c) => c.room && c.state !== "planned" && size(c.room, c.devices)],
    [heading("Start (UTC)", "start"), (c) => minute(c.start ?? c.created), "tight"],
    [heading("End (UTC)", "end"), end, "tight"],
    session.access === "admin" && ["Actions", actions, "tight"],
  ], none);
}

export const commitments = {
  title: "Commitments",
  tab: "commitments",
  forTenants: true,
  controls: ({ status, operator }) => filters(
    operator && projectInput(),
    input("Flavor group", "group"),
    operator ? zoneSelect(status) : input("Zone", "zone"),
    select("Ended ones", "ended", [["", "Hide"], ["true", "Show"]]),
    hidden("sort"), hidden("descending")),
  async load(query, { session }) {
    const { ended, sort = "end", descending, cursor } = query;
    const page = await get("commitments", { ...poolFilter(query), ended, sort, descending, cursor, limit: PAGE });
    const create = session.access === "admin" && taskButton("New commitment", "createCommitment", { project: query.project }, "primary");
    return { body: section("Commitments", create,
      commitmentTable(page.items, session, "No commitment matches.", (label, key) => sortable(label, key, sort)), pager(page)) };
  },
};
