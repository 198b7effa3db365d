import { get } from "../api.js";
import { calendar, calendarLegend, WEEK_MS } from "../calendar.js";
import { h } from "../dom.js";
import { count, duration, now, number, ram, sentence, utc } from "../format.js";
import {
  ago, badge, caveats, code, facts, filters, hidden, hostLink, instanceLink, link, minute, note, notice, PAGE, pager, projectInput, projectLink,
  section, select, table, taskButton,
} from "../parts.js";
import { amended } from "../route.js";

const endings = new Map([
  ["shelve", "Its servers are shelved."], ["delete", "Its servers are deleted, with their local disks."], ["none", "You must remove its servers yourself."],
]);
export const endingOf = ({ on_end }) => endings.get(on_end) ?? on_end;
export const windowOf = ({ start, end }) => h("span", null, minute(start), " to ", minute(end));
export const bookingLink = (id, text = code(id.slice(0, 8))) => link(text, "booking", { id });

function state(b) {
  if (b.state === "ended") return badge("plain", b.cancelled ? "cancelled" : "ended");
  return [badge(b.state === "accepted" ? "good" : "bad", b.state), b.running && badge("plain", "Running"), b.state !== "accepted" && note(b.reason), caveats(b)];
}

function actions(b, options) {
  const { id } = b;
  return options.may_book && b.state !== "ended" && h("div", { class: "buttons start" },
    taskButton("Change", "changeBooking", { id }), taskButton("Cancel", "cancelBooking", { id }));
}

export function bookingTable(items, options, none) {
  return table(items, (b) => b.id, [
    ["Booking", (b) => bookingLink(b.id, b.name || undefined)],
    ["Project", projectLink],
    ["Servers", (b) => [`${number(b.count)} × ${b.flavor}`, note(b.zone)]],
    ["Next time (UTC)", (b) => [
      b.next_start ? windowOf({ start: b.next_start, end: b.next_end }) : "None",
      b.repeat && note(`${count(b.occurrences.length, "time")}, every ${count(b.repeat.every_days, "day")}`),
    ]],
    ["State", state],
    ["Members", (b) => [h("span", null, number(b.members.length)), b.members.some((m) => m.overstays) && badge("bad", "Overdue")], "number"],
    options?.may_book && ["Actions", (b) => actions(b, options), "tight"],
  ], none);
}

function limitsOf({ limits: l }) {
  return l && note(`A project may book for ${duration(l.min_length_seconds)} to ${duration(l.max_length_seconds)}, up to ${duration(l.max_ahead_seconds)} ahead, `
    + `with at most ${ram(l.max_peak_mib)} at once and ${number(l.max_gib_hours)} GiB-hours in all.`);
}

async function calendarSection(query, options) {
  const [zone, flavor] = [query.zone || options.zones[0], query.flavor || options.flavors[0]];
  if (!zone || !flavor) return null;
  const today = Date.parse(`${utc(now()).slice(0, 10)}T00:00Z`);
  const week = Math.min(Math.max(Number.parseInt(query.week, 10) || 0, 0), 520);
  const midnight = today + week * WEEK_MS;
  const { project } = query;
  const { items } = await get("booking-calendar", {
    project, zone, flavor, step: "1h", since: new Date(midnight).toISOString(), until: new Date(midnight + WEEK_MS).toISOString(),
  });
  return section(`Servers of ${flavor} that are free in ${zone}`, calendarLegend(),
    calendar(items, midnight, options.may_book && { project, zone, flavor }),
    h("nav", { class: "pager", "aria-label": "Weeks" },
      h("span", null, options.may_book && "Choose an hour to book from."),
      week > 0 && h("a", { href: amended({ week: week > 1 ? week - 1 : "" }), "data-key": "earlier" }, "Earlier week"),
      h("a", { href: amended({ week: week + 1 }), "data-key": "later" }, "Later week")));
}

const pairs = (names) => names.map((name) => [name, name]);

export const bookings = {
  title: "Bookings",
  tab: "bookings",
  forTenants: true,
  // The calendar tries every hour of a week against every host.
  pollMs: 15_000,
  async load(query, { operator }) {
    const options = await get("booking-options");
    const { project, ended, cursor } = query;
    const [page, week] = await Promise.all([get("bookings", { project, ended, cursor, limit: PAGE }), options.enabled && calendarSection(query, options)]);
    const subject = { project, zone: query.zone, flavor: query.flavor };
    return {
      controls: filters(
        operator && projectInput(),
        options.enabled && [select("Zone", "zone", pairs(options.zones)), select("Flavor", "flavor", pairs(options.flavors))],
        select("Ended ones", "ended", [["", "Hide"], ["true", "Show"]]), hidden("week")),
      body: [
        !options.enabled && notice("plain", "Bookings are off.", operator && ["They need the setting ", code("bookings.on_end"), "."]),
        options.enabled && !options.may_book && !operator && notice("plain", "To book, ask ", options.self_service ? "a member of the project." : "the cloud's operators."),
        options.paused && notice("warn", "No server is being ended.", sentence(options.paused)),
        week,
        section("Bookings", options.enabled && options.may_book && taskButton("New booking", "createBooking", subject, "primary"),
          bookingTable(page.items, options, "No booking matches."), pager(page)),
        options.self_service && limitsOf(options),
      ],
    };
  },
};

export const booking = {
  title: "Booking",
  tab: "bookings",
  forTenants: true,
  async load({ id }, { session }) {
    if (!id) return { body: notice("warn", "Choose a booking.", link("See all bookings.", "bookings")) };
    const [b, options] = await Promise.all([get(`bookings/${encodeURIComponent(id)}`), get("booking-options")]);
    const waiting = session.access === "admin" && b.on_end !== "none" && b.members.some((m) => m.due && m.obstacle);
    return { title: `Booking ${b.name || b.id}`, body: [
      actions(b, options),
      facts([
        ["State", state(b)], ["Project", projectLink(b)], ["Servers", `${number(b.count)} × ${b.flavor}`], ["Zone", b.zone],
        ["At the end", endingOf(b)], ["To boot into it", code(`openstack server create --flavor ${b.flavor} --hint ${b.hint} …`)],
      ]),
      section("Members", waiting && taskButton("End those that are due", "endBookingServers", { id }), table(b.members.slice(0, 4 * PAGE), (m) => m.instance, [
        ["Instance", (m) => instanceLink(m.instance)], ["Name", (m) => m.name], ["Status", (m) => m.status], ["Joined", (m) => ago(m.joined)],
        ["Due", (m) => m.due && [ago(m.due), m.overstays && badge("bad", "Overdue"), m.obstacle && note(m.obstacle)]],
      ], "No server has joined.")),
      section("Times (UTC)", b.time_zone && note(`They repeat by the clock of ${b.time_zone}.`), table(b.occurrences, (o) => o.start, [
        ["Start", (o) => minute(o.start)], ["End", (o) => minute(o.end)], ["When", (o) => ago(o.start)],
      ], "None is left.")),
      b.hosts?.length > 0 && section("Room for the next time", null, table(b.hosts, (x) => x.host, [
        ["Host", (x) => hostLink(x.host)], ["Servers", (x) => number(x.count), "number"],
      ])),
    ] };
  },
};
