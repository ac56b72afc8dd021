// The paged lists of drivers, trips and days. `scope` holds the query parameters that a page fixes.

import { getPage } from "../api.js";
import { createBadge, createCheckbox, createLink, createSelect, createTable, h } from "../components.js";
import { createPagedList, createPeriodFields, createSearchField } from "../paged_list.js";
import {
  ALERT_KINDS, createDriverLink, createTotalsCells, createTripLink, formatKind, formatWallTime, TOTALS_HEADER,
} from "./summaries.js";

const ALERT_LABELS = { "": "Any or none", ...Object.fromEntries(ALERT_KINDS.map((kind) => [kind, formatKind(kind)])) };
const ORDER_LABELS = { "": "Highest priority", latest: "Latest" };

const createFollowUpCell = ({ needs_talk, open_alerts }) =>
  [needs_talk && [createBadge("warn", "needs a talk"), " "], open_alerts > 0 && h("span.nowrap", `${open_alerts} open`)];

const createTalkCheckbox = () => createCheckbox("Needs a talk", { name: "needs_talk" });

function createFleetList(name, scope, extraFields, header, createCells) {
  const fields = [
    !scope.driver && createSearchField("Driver"),
    !scope.since && createPeriodFields(),
    h("label", "Alert", createSelect({ name: "alert" }, ALERT_LABELS)),
    extraFields,
  ];
  const render = (summaries, isFiltered) => h("div.compact", createTable(
    [...header, ...TOTALS_HEADER, "Follow-up"],
    summaries.map((summary) => [...createCells(summary), ...createTotalsCells(summary), createFollowUpCell(summary)]),
    isFiltered ? "Nothing matches." : "There are no trips."),
    summaries.length > 0 && h("p.muted", "Scored is the time with a readable heartbeat. Priority is alert points per hour, as the ",
      createLink("policy", "policy"), " sets them."));
  return createPagedList({ name, fields, load: (query) => getPage(`fleet/${name}`, { ...query, ...scope }), render });
}

export const createDriverList = (scope = {}) => createFleetList("drivers", scope, createTalkCheckbox(),
  ["Driver", "Trips"], ({ driver, trips }) => [createDriverLink(driver), trips]);

export const createDayList = () => createFleetList("days", {}, null,
  ["Day", "Drivers", "Trips"], ({ day, drivers, trips }) => [createLink(`day/${day}`, h("time", day)), drivers, trips]);

export function createTripList(scope = {}) {
  const hasDriverColumn = !scope.driver;
  const fields = [
    h("label", "Order", createSelect({ name: "order" }, ORDER_LABELS)),
    createTalkCheckbox(),
    hasDriverColumn && createCheckbox("No driver", { name: "no_driver" }),
  ];
  return createFleetList("trips", scope, fields, ["Trip", ...(hasDriverColumn ? ["Driver"] : []), "Start"], (trip) => [
    h("span.nowrap", createTripLink(trip), trip.is_live && [" ", createBadge("good", "live")]),
    ...(hasDriverColumn ? [createDriverLink(trip.driver)] : []),
    trip.start_time ? h("time", formatWallTime(trip.start_time)) : h("span.muted", "unknown"),
  ]);
}
