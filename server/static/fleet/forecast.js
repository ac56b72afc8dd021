// The fatigue forecast: for one driver's next shift, and for a roster.

import { getResource, uploadFiles } from "../api.js";
import { createBadge, createField, createNotice, createTable, h, setChildren } from "../components.js";
import { formatLocalTime } from "../format.js";
import { createForm } from "../forms.js";
import { createPagedList } from "../paged_list.js";
import { createRemoteView } from "../remote_view.js";
import { createAxis, createLineChart } from "./charts.js";
import { createFleetHeader } from "./header.js";
import { addWallSeconds, createDriverLink, formatWallTime, parseWallTime } from "./summaries.js";

const DEFAULT_SHIFT_H = 8;
const START_STEP_MS = 15 * 60 * 1000;
const CAVEAT = "The forecast uses the time of day, sleep and stored trips, and assumes that each due break is taken. "
  + "A low risk is no proof of fitness to drive.";

const formatTimeOfDay = (isoTime) => isoTime.slice(11, 16);

function renderForecast({ start, end, peak_risk, rest_due, break_due, reason, note, points }, threshold) {
  const duration_ms = parseWallTime(end) - parseWallTime(start);
  const toFraction = (time) => (parseWallTime(time) - parseWallTime(start)) / duration_ms;
  return [
    createNotice(rest_due ? "warn" : "info",
      h("strong", rest_due ? `Rest is due from ${formatTimeOfDay(rest_due)}. ` : "No rest falls due in this shift. "),
      reason, ` The highest risk is ${peak_risk.toFixed(2)}.`, break_due && ` Plan a break by ${formatTimeOfDay(break_due)}.`),
    createLineChart("Fatigue risk", points.map(({ time, fatigue_risk }) => [toFraction(time), fatigue_risk]), threshold),
    createAxis([0, 0.25, 0.5, 0.75, 1].map((fraction) => formatTimeOfDay(addWallSeconds(start, fraction * duration_ms / 1000)))),
    h("p.muted", note, " ", CAVEAT),
  ];
}

/** Return `{ element, refresh }` for a form that forecasts a shift of `driver`, by default the next 8 h. */
export function createShiftForecast(driver) {
  const nextStart = formatLocalTime(new Date(Math.ceil(Date.now() / START_STEP_MS) * START_STEP_MS)).slice(0, 16);
  const form = h("form.inline.filters", { ariaLabel: "Shift", onsubmit: (event) => event.preventDefault() },
    createField("Shift start", { name: "start", type: "datetime-local", required: true, min: "2000-01-01T00:00", max: "2999-12-31T00:00", value: nextStart }),
    createField("Duration (h)", { name: "duration_h", type: "number", required: true, min: 0.25, max: 24, step: "any", value: DEFAULT_SHIFT_H }),
    createField("Woke at (optional)", { name: "woke", type: "time" }),
    createField("Slept (h, optional)", { name: "slept", type: "number", min: 0, max: 24, step: "any" }));

  function loadForecast() {
    if (!form.checkValidity()) return null;
    const { start, duration_h, woke, slept } = Object.fromEntries(new FormData(form));
    const end = addWallSeconds(start, 3600 * duration_h);
    return Promise.all([getResource("fleet/forecast", { driver, start, end, woke, slept }), getResource("fleet/thresholds")]);
  }

  const view = createRemoteView(loadForecast, (data) => (data
    ? renderForecast(data[0], data[1].fatigue_risk)
    : h("p.muted", "Enter the shift's start, and a duration of up to 24 h.")));
  form.oninput = view.refresh;
  return { element: h("div", form, view.element), refresh: view.refresh };
}

function renderShifts(forecasts) {
  const rows = forecasts.map(({ driver, start, end, peak_risk, rest_due, break_due, reason }) => [
    createDriverLink(driver),
    h("time", `${formatWallTime(start)} to ${formatTimeOfDay(end)}`),
    peak_risk.toFixed(2),
    rest_due && createBadge("warn", `from ${formatTimeOfDay(rest_due)}`),
    break_due && formatTimeOfDay(break_due),
    reason,
  ]);
  return h("div.compact", createTable(["Driver", "Shift", "Highest risk", "Rest due", "Break by", "Cause"], rows));
}

async function forecastRoster(formData) {
  const forecasts = await uploadFiles("fleet/forecast", {}, formData.getAll("roster"));
  forecasts.sort((first, second) => second.peak_risk - first.peak_risk);
  const load = ({ offset, limit }) => ({ items: forecasts.slice(offset, offset + limit), total: forecasts.length });
  const list = createPagedList({ name: "shifts", load, render: renderShifts });
  await list.refresh();
  return h("section", h("h2", "Shifts by highest risk"), list.element, h("p.muted", CAVEAT));
}

export function renderRosterPage(page) {
  const result = h("div");
  const fields = [
    h("p.muted", "A roster is a table with the columns driver, start and end, and optionally woke and slept_h. It is not stored."),
    createField("Roster", { name: "roster", type: "file", required: true }),
  ];
  const form = createForm("Forecast", fields, async (formData) => {
    setChildren(result);
    setChildren(result, await forecastRoster(formData));
  });
  setChildren(page, createFleetHeader("fleet/forecast"), h("section", form), result);
}
