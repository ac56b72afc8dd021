// The audit log page.

import { getPage } from "../api.js";
import { createBadge, createTable, h, setChildren } from "../components.js";
import { formatLocalTime } from "../format.js";
import { createPagedList, createPeriodFields, createSearchField } from "../paged_list.js";

const OUTCOME_SEVERITIES = { accept: "good", match: "good", reject: "bad", unknown: "bad", retry: "warn" };

function formatValue(value) {
  if (typeof value === "number") return String(Number(value.toFixed(3)));
  return typeof value === "string" ? value : JSON.stringify(value);
}

const formatDetails = (details) => Object.entries(details).filter(([, value]) => value !== null)
  .map(([name, value]) => `${name}: ${formatValue(value)}`).join(", ");

function renderEntries(entries) {
  const rows = entries.map(({ time, action, person, outcome, actor, details }) => [
    h("time", formatLocalTime(new Date(time))),
    action.replaceAll("_", " "),
    person,
    outcome in OUTCOME_SEVERITIES ? createBadge(OUTCOME_SEVERITIES[outcome], outcome) : outcome,
    actor,
    formatDetails(details),
  ]);
  return h("div.compact", createTable(["Time", "Action", "Person", "Outcome", "Token", "Details"], rows, "No entry matches."));
}

export async function renderAuditPage(page) {
  let maxId; // fixed on the first page, so that new entries do not shift the later pages

  async function loadEntries({ search, since, until, offset, limit }) {
    const { items, total } = await getPage("audit", {
      search,
      since: since && new Date(`${since}T00:00`).toISOString(),
      until: until && new Date(`${until}T23:59:59.999`).toISOString(),
      max_id: offset ? maxId : null,
      offset,
      last: limit,
    });
    if (!offset) maxId = items.at(-1)?.id;
    return { items: items.toReversed(), total };
  }

  const fields = [createSearchField("Person, action or token"), createPeriodFields()];
  const list = createPagedList({ name: "audit", fields, load: loadEntries, render: renderEntries });
  await list.refresh();
  setChildren(page, h("h1", "Audit log"),
    h("p.muted", "Patients and deleted people appear as a pseudonym (#…). Search for the whole ID or name to find them."),
    h("section", list.element));
}
