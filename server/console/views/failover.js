// How well a zone would bear the loss of a host.
import { h } from "../dom.js";
import { number, size } from "../format.js";
import { badge, code, facts, hostLink, link, note, PAGE, projectLink, section, table, taskButton } from "../parts.js";

export const protections = { committed: "Slots, and servers within commitments", all: "Slots and all servers" };

export function failoverBadge({ state } = {}) {
  if (state === "protected") return badge("good", "Protected");
  return state === "exposed" ? badge("bad", "Exposed") : badge("plain", "Off");
}

const some = (list, total) => total > Math.min(list.length, PAGE) && note(`${Math.min(list.length, PAGE)} of ${number(total)}`);
const keyOf = (part) => JSON.stringify(part);
const partColumns = [
  ["Host", (p) => hostLink(p.host)],
  ["Server", (p) => p.instance ? link(p.name || code(p.instance.slice(0, 8)), "explain", { id: p.instance }) : "A slot"],
  ["Project", projectLink],
  ["Size", (p) => size(p.size)],
];

export function failoverFacts(f) {
  return facts([
    ["State", failoverBadge(f)],
    f.protect && ["Protects", protections[f.protect] ?? f.protect],
    f.protect && ["Spare", [size(f.spare, f.spare_devices), f.spare_hosts.length > 0 && note("On ", f.spare_hosts.slice(0, 5).map((s) => s.host).join(", "), f.spare_hosts.length > 5 && " and more")]],
    f.largest_load_host && ["Heaviest host", [size(f.largest_load), note(f.largest_load_host)]],
    f.state === "exposed" && ["Lacking", size(f.lacking)],
    f.unprotectable_count > 0 && ["Unprotectable", number(f.unprotectable_count)],
  ]);
}

export function failoverSections(f, session) {
  const subject = { zone: f.zone, protect: f.protect };
  const buttons = session.access === "admin" && h("div", { class: "buttons" },
    taskButton(f.protect ? "Change" : "Turn on", "enableFailover", subject), f.protect && taskButton("Turn off", "disableFailover", subject));
  return [
    section("Failover", buttons, failoverFacts(f)),
    f.exposed_count > 0 && section("Exposed hosts", some(f.exposed, f.exposed_count), table(f.exposed.slice(0, PAGE), (x) => x.host, [
      ["Host", (x) => hostLink(x.host)], ["Protected load", (x) => size(x.load)], ["Lacking", (x) => size(x.lacking)],
    ])),
    f.moves_count > 0 && section("Servers to evacuate", some(f.moves, f.moves_count), table(f.moves.slice(0, PAGE), keyOf, [
      ...partColumns, ["Place kept on", (p) => p.to ? hostLink(p.to) : badge("bad", "No room")],
    ])),
    f.unprotectable_count > 0 && section("Unprotectable", some(f.unprotectable, f.unprotectable_count), table(f.unprotectable.slice(0, PAGE), keyOf, [
      ...partColumns, ["Reason", (p) => p.reason, "prose"],
    ])),
  ];
}
