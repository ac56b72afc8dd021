// The live board: the trips in progress, and the recent emergencies that nobody has followed up.

import { getResource } from "../api.js";
import { createBadge, createSection, createTable, h, setChildren } from "../components.js";
import { formatCount, formatElapsed, formatLocalTime } from "../format.js";
import { createRemoteView } from "../remote_view.js";
import {
  ALERT_KINDS, createAlertBadge, createDriverLink, createEmergencyBanner, createTripLink, formatPosition,
} from "./summaries.js";

const POLL_INTERVAL_MS = 3000;
const DAY_MS = 24 * 3600 * 1000;
const MAX_RECENT_EMERGENCIES = 20;
const SCORE_TITLES = { drowsiness: "Drowsiness", stress: "Stress", distraction: "Distraction", fatigue_risk: "Fatigue risk" };

const formatDriver = ({ driver }) => driver ?? "An unknown driver";

/** Return the position of the trip's most urgent active alert in `ALERT_KINDS`, or its length if there is none. */
const getAlertRank = ({ active_alerts }) => Math.min(ALERT_KINDS.length, ...active_alerts.map(({ kind }) => ALERT_KINDS.indexOf(kind)));

/** A trip leaves the live list when its connection drops, which an emergency may well cause. */
async function loadBoard() {
  const trips = await getResource("fleet/live");
  const since = formatLocalTime(new Date(Date.now() - DAY_MS)).slice(0, 10);
  const query = { since, alert: "needs_help", needs_talk: true, order: "latest", limit: MAX_RECENT_EMERGENCIES };
  return { trips, recentEmergencies: await getResource("fleet/trips", query) };
}

function createBanners({ trips, recentEmergencies }) {
  const emergencies = trips.flatMap(({ summary, active_alerts }) =>
    active_alerts.filter(({ kind }) => kind === "needs_help").map((alert) => ({ summary, alert })));
  const activeIds = new Set(emergencies.map(({ summary }) => summary.id));
  return [
    ...emergencies.map(({ summary, alert }) => createEmergencyBanner(
      h("strong", `${formatDriver(summary)} needs help. `), alert.reason, formatPosition(alert), " ", createTripLink(summary))),
    ...recentEmergencies.filter(({ id }) => !activeIds.has(id)).map((summary) => createEmergencyBanner(
      h("strong", `${formatDriver(summary)} needed help, `), "and the trip has alerts that nobody has followed up. ",
      !summary.is_live && "The trip is not in progress. ", createTripLink(summary))),
  ];
}

function createScoreCell(score, threshold) {
  if (score === null) return h("span.muted", "unscored");
  return score >= threshold ? createBadge("warn", score.toFixed(2)) : score.toFixed(2);
}

export async function renderLivePage(page) {
  const thresholds = await getResource("fleet/thresholds");
  const pageTitle = document.title;
  const bannerArea = h("div");

  /** Unchanged banners stay in place, so that a screen reader announces each only once. */
  function updateBanners(banners) {
    if (banners.map((banner) => banner.textContent).join("") !== bannerArea.textContent) setChildren(bannerArea, banners);
    if (page.isConnected) document.title = banners.length ? `(${banners.length}) Needs help · ${pageTitle}` : pageTitle;
  }

  function renderBoard(data) {
    updateBanners(createBanners(data));
    const trips = data.trips.toSorted((first, second) => getAlertRank(first) - getAlertRank(second));
    const rows = trips.map(({ summary, window: latestWindow, active_alerts }) => [
      h("span.nowrap", createTripLink(summary)),
      createDriverLink(summary.driver),
      formatElapsed(3600 * summary.hours),
      active_alerts.map(({ kind }) => [createAlertBadge(kind), " "]),
      ...Object.keys(SCORE_TITLES).map((name) => createScoreCell(latestWindow?.[name] ?? null, thresholds[name])),
    ]);
    const header = ["Trip", "Driver", "Duration", "Active alerts", ...Object.values(SCORE_TITLES)];
    return createSection(`${formatCount(trips.length, "trip")} in progress`,
      h("div.compact", createTable(header, rows, "No trip is in progress.")));
  }

  const board = createRemoteView(loadBoard, renderBoard, () => POLL_INTERVAL_MS);
  await board.refresh();
  setChildren(page, h("h1", "Live trips"), bannerArea, board.element);
}
