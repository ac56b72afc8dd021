// How the worklist and the case page describe a job.

import { createBadge } from "../components.js";
import { formatPercent } from "../format.js";

export const URGENCY_SEVERITIES = { immediate: "bad", soon: "warn", routine: "info", "no finding": "plain" };

export const isPending = (job) => ["queued", "running"].includes(job.status);

export function createStatusBadge(job) {
  if (job.status === "done") return createBadge(URGENCY_SEVERITIES[job.urgency], job.urgency);
  if (job.status === "failed") return createBadge("warn", "not analysed");
  return createBadge("plain", job.status === "running" ? `running ${formatPercent(job.progress)}` : job.status);
}

/** Format the time of recording as the file states it, without converting it to the browser's zone. */
export const formatRecordedTime = (job) => job.recorded_at?.slice(0, 16).replace("T", " ");
