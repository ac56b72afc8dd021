// The trip page: emergencies, the alerts with their follow-up, and the scores.

import { getResource, sendRequest } from "../api.js";
import {
  createBadge, createField, createLink, createNotice, createSection, createSelect, createTable, createTimestamp, h,
  renderBlocks, setChildren,
} from "../components.js";
import { formatElapsed } from "../format.js";
import { createActionButton, createForm } from "../forms.js";
import { createRemoteView } from "../remote_view.js";
import { createAxis, createLineChart, createSpanChart } from "./charts.js";
import { createBreadcrumbs } from "./header.js";
import {
  addWallSeconds, createAlertBadge, createDriverLink, createEmergencyBanner, formatKind, formatPosition, SEVERITIES_BY_KIND,
} from "./summaries.js";
import { createTripCorrection } from "./trip_correction.js";

const STATUS_LABELS = { open: "Open", coached: "Coached", false: "False alert" };
const MAX_NOTE_LENGTH = 2000;
const LIVE_POLL_INTERVAL_MS = 5000;
const IDLE_POLL_INTERVAL_MS = 60000; // a dropped connection may resume

/** Format `time_s` as the trip's local time, or as elapsed time if it has no clock. */
const formatTripTime = ({ start_time }, time_s) => (start_time ? addWallSeconds(start_time, time_s).slice(11) : formatElapsed(time_s));

const saveFollowUp = (tripId, number, followUp) => sendRequest("PUT", `fleet/trips/${tripId}/alerts/${number}`, followUp);

function createFollowUpForm(tripId, { number, status, note }, onSave) {
  const fields = [
    h("label", "Status", createSelect({ name: "status" }, STATUS_LABELS, status)),
    createField("Note", { name: "note", value: note, autocomplete: "off", maxLength: MAX_NOTE_LENGTH }),
  ];
  return createForm("Save", fields, async (formData) => {
    if (formData.get("status") === "open" && formData.get("note").trim()) {
      throw new Error("An open alert keeps no note. Choose another status, or clear the note.");
    }
    await saveFollowUp(tripId, number, Object.fromEntries(formData));
    await onSave();
    return createNotice("good", "Saved.");
  }, { keepValues: true, isInline: true });
}

function createCharts(score, thresholds) {
  const duration_s = score.end_s - score.start_s || 1;
  const toFraction = (time_s) => (time_s - score.start_s) / duration_s;
  const alertCharts = Object.entries(Object.groupBy(score.alerts, (alert) => alert.kind)).map(([kind, alerts]) =>
    createSpanChart(`Alert: ${formatKind(kind)}`,
      alerts.map((alert) => [alert.start_s, alert.end_s ?? score.end_s].map(toFraction)), SEVERITIES_BY_KIND[kind]));
  const listPoints = (name) => score.windows.flatMap((entry, index) => {
    const point = [toFraction(entry.end_s), entry[name]];
    const followsGap = entry.start_s > score.windows[index - 1]?.end_s; // as after a dropped connection
    return followsGap ? [[point[0], null], point] : [point];
  });
  const scoreCharts = Object.entries(thresholds).map(([name, threshold]) =>
    createLineChart(`Score: ${formatKind(name)}`, listPoints(name), threshold));
  const axis = createAxis([0, 0.25, 0.5, 0.75, 1].map((fraction) => formatTripTime(score, score.start_s + fraction * duration_s)));
  return [alertCharts, scoreCharts, axis, h("p.muted",
    "A gap is unscored time. The dashed thresholds are those of normal sensitivity; an alert also needs a sustained score.")];
}

function renderOverview({ summary, score, alerts, timeline }) {
  const emergencies = alerts.filter(({ alert, status }) => alert.kind === "needs_help" && status !== "false");
  return [
    createBreadcrumbs(createLink(`day/${summary.day}`, summary.day), `Trip ${summary.id}`),
    [...Map.groupBy(emergencies.map(({ alert }) => alert), ({ reason }) => reason)].map(([reason, group]) => createEmergencyBanner(
      h("strong", `Needs help at ${group.map(({ start_s }) => formatTripTime(score, start_s)).join(", ")}. `),
      reason, formatPosition(group.at(-1)))),
    h("section", h("h2", createDriverLink(summary.driver), " ", summary.is_live && createBadge("good", "live")),
      renderBlocks(timeline.filter(({ kind }) => kind === "facts")), score.notes.map((note) => h("p.muted", note))),
  ];
}

const describeFollowUp = ({ status, actor, time }) =>
  time && h("p.muted", STATUS_LABELS[status], actor && ` by ${actor}`, ", ", createTimestamp(time));

export async function renderTripPage(page, tripId) {
  const loadTrip = () => getResource(`fleet/trips/${tripId}`, { charts: "false" });
  let [initialTrip, thresholds] = await Promise.all([loadTrip(), getResource("fleet/thresholds")]);
  const alertTable = h("div");
  const bulkStatus = h("div");
  const charts = h("div");
  const formsByAlert = new Map(); // reused, so that a refresh keeps a note that is being typed

  function renderAlerts({ score, alerts }) {
    const rows = alerts.map((numbered) => {
      const { alert, number } = numbered;
      if (!formsByAlert.has(number)) formsByAlert.set(number, createFollowUpForm(tripId, numbered, view.refresh));
      return [
        createAlertBadge(alert.kind),
        formatTripTime(score, alert.start_s),
        alert.end_s === null ? "not ended" : formatTripTime(score, alert.end_s),
        [alert.reason, formatPosition(alert)],
        [formsByAlert.get(number), describeFollowUp(numbered)],
      ];
    });
    const openAlerts = alerts.filter(({ status }) => status === "open");
    return [
      h("div.compact.alerts", createTable(["Alert", "From", "To", "Reason", "Follow-up"], rows, "There are no alerts.")),
      openAlerts.length > 1 && h("p", createActionButton("Mark all open alerts as coached", bulkStatus,
        () => coachAlerts(openAlerts), `Mark ${openAlerts.length} alerts as coached?`)),
      bulkStatus,
    ];
  }

  async function coachAlerts(alerts) {
    try {
      for (const { number } of alerts) {
        const { elements } = formsByAlert.get(number);
        await saveFollowUp(tripId, number, { status: "coached", note: elements.note.value });
        elements.status.value = "coached";
      }
    } finally {
      await view.refresh();
    }
  }

  function renderTrip(trip) {
    const focusedElement = document.activeElement;
    setChildren(alertTable, renderAlerts(trip));
    if (alertTable.contains(focusedElement)) focusedElement.focus({ preventScroll: true });
    setChildren(charts, createCharts(trip.score, thresholds));
    return renderOverview(trip);
  }

  const view = createRemoteView(() => initialTrip ?? loadTrip(), renderTrip,
    ({ summary }) => (summary.is_live ? LIVE_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS));
  await view.refresh();
  initialTrip = null;
  const onDelete = () => setChildren(page, createBreadcrumbs(`Trip ${tripId}`), createNotice("good", "The trip is deleted."));
  setChildren(page, view.element, createSection("Timeline", charts), createSection("Alerts", alertTable),
    createTripCorrection(tripId, { onCorrect: view.refresh, onDelete }));
}
