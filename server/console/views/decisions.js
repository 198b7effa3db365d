import { refusals } from "../advice.js";
import { get } from "../api.js";
import { badge, code, filters, input, link, PAGE, pager, projectOf, section, select, table, when } from "../parts.js";

const outcomes = {
  refused: "Refused", covered: "Covered", placed: "Placed", traded: "Traded", borrowed: "Borrowed", repeated: "Repeated", passed: "Passed",
};

// Red is for a refusal of a project that had commitment left.
export function outcomeBadges(decision) {
  const refusal = refusals[decision.refusal];
  return [
    decision.outcome === "refused"
      ? badge(refusal?.broken ? "bad" : "warn", refusal?.label ?? "Refused")
      : badge(decision.outcome === "covered" ? "good" : "plain", outcomes[decision.outcome] ?? decision.outcome),
    decision.shadowed && badge("plain", "Shadow"),
  ];
}

export function decisionTable(items, none) {
  return table(items, (d) => `${d.time} ${d.instance}`, [
    ["Time (UTC)", (d) => when(d.time), "tight"],
    ["Instance", (d) => link(code(d.instance.slice(0, 8) || "none"), "explain", { id: d.instance || d.request_id }), "tight"],
    ["Project", projectOf],
    ["Outcome", outcomeBadges, "tight"],
    ["Explanation", (d) => d.summary, "prose"],
  ], none);
}

export const decisions = {
  title: "Decisions",
  tab: "decisions",
  controls: () => filters(
    input("Project", "project", { placeholder: "Name or ID" }),
    select("Outcome", "outcome", [["", "Any"], ...Object.entries(outcomes)])),
  async load({ project, outcome, cursor }) {
    const page = await get("decisions", { project, outcome, cursor, limit: PAGE });
    const none = page.next_cursor ? "None so far; the next page goes further back."
      : project || outcome ? "No decision matches." : "No call from Nova is on record.";
    return { body: section("Calls from Nova, newest first", null, decisionTable(page.items, none), pager(page)) };
  },
};
