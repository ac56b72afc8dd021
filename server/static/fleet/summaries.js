// The presentation of the fleet's totals, times and alerts.

import { createBadge, createLink, h } from "../components.js";
import { formatPercent } from "../format.js";

export const DISCLAIMER = "Alerts are reasons to talk, not findings. Few alerts are no proof of fitness to drive.";
export const TOTALS_HEADER = ["Hours", "Scored", "Priority", "Alerts"];
// In descending order of urgency.
export const SEVERITIES_BY_KIND = {
  needs_help: "bad",
  driver_changed: "bad",
  drowsiness: "warn",
  rest_due: "warn",
  distraction: "info",
  stress: "info",
  signal_lost: "info",
};
export const ALERT_KINDS = Object.keys(SEVERITIES_BY_KIND);

export const formatKind = (kind) => kind.replaceAll("_", " ");
export const formatPosition = ({ lat, lon }) => (lat === null ? "" : ` Position: ${lat.toFixed(5)}, ${lon.toFixed(5)}.`);

// A trip's times are local to the vehicle. UTC arithmetic keeps the browser's time zone out of them.
export const formatWallTime = (isoTime) => isoTime.slice(0, 16).replace("T", " ");
export const parseWallTime = (isoTime) => Date.parse(`${isoTime.slice(0, 19)}Z`);
export const addWallSeconds = (isoTime, offset_s) => new Date(parseWallTime(isoTime) + 1000 * offset_s).toISOString().slice(0, 19);

export const createAlertBadge = (kind, text = formatKind(kind)) => createBadge(SEVERITIES_BY_KIND[kind], text);
export const createTripLink = ({ id }) => createLink(`trip/${id}`, `Trip ${id}`);
export const createDriverLink = (driver) =>
  driver === null ? h("span.muted", "(no driver)") : createLink(`driver/${encodeURIComponent(driver)}`, driver);
export const createEmergencyBanner = (...content) => h("p.emergency", { role: "alert" }, content);

export function createTotalsCells({ hours, coverage, priority, alerts }) {
  const badges = Object.entries(alerts).filter(([, count]) => count)
    .map(([kind, count]) => [createAlertBadge(kind, `${count} ${formatKind(kind)}`), " "]);
  return [hours.toFixed(1), formatPercent(coverage), priority.toFixed(1), badges.length ? badges : "none"];
}
