// The case page: a job's header, and the view of its head.

import { createLink, createNotice, createSection, createTimestamp, h, setChildren } from "../components.js";
import { loadHeads } from "./heads.js";
import { createHolterView } from "./holter/view.js";
import { createStatusBadge, formatRecordedTime, isPending } from "./job_status.js";
import { createReanalysisForm } from "./reanalysis.js";
import { createRestingView } from "./resting.js";
import { createResultView } from "./results.js";
import { CaseSession } from "./session.js";

const POLL_INTERVAL_MS = 1000;
// Each takes `{ session, recording, reportQuery }`, and returns its sections.
const VIEW_FACTORIES = { holter: createHolterView, diagnose: createRestingView };

function createHeader({ session, recording, reportQuery }, heads) {
  const { job } = session;
  const { age_years: age, sex } = recording?.patient ?? {};

  async function downloadReport() {
    const href = URL.createObjectURL(await session.get("report", reportQuery));
    h("a", { href, download: `${job.head}-${job.id}.pdf` }).click();
    URL.revokeObjectURL(href);
  }

  async function deleteJob() {
    if (!confirm(`Permanently delete ${job.input} and its result?`)) return;
    await session.deleteJob();
    location.hash = "worklist";
  }

  return [
    h("div.row",
      h("h1", createLink("worklist", "Worklist"), ` / ${job.patient_id ?? job.input} `, createStatusBadge(job), " ",
        h("span.demographics", [Number.isFinite(age) && `${age} years`, sex].filter(Boolean).join(", "))),
      job.status === "done" && session.createButton("Report (PDF)", downloadReport),
      session.createButton("Delete", deleteJob)),
    h("p.muted", `${heads.titles[job.head] ?? "Analysis"} of ${job.input}`, job.recorded_at && `, recorded ${formatRecordedTime(job)}`,
      ", added ", createTimestamp(job.created_at), ` by ${job.created_by}`),
  ];
}

async function createSections(context) {
  const { job } = context.session;
  try {
    context.recording = await context.session.get("recording");
  } catch (error) {
    if (job.status !== "failed") throw error; // a failed job's file may be unreadable
  }
  return ((job.status === "done" && VIEW_FACTORIES[job.head]) || createResultView)(context);
}

/** Keep the stored findings and the header's actions available when the view cannot load. */
function createFallbackSection(job, error) {
  if (!error.status) throw error; // the router retries while the server is unreachable
  return createSection("Findings", job.summary.map((line) => h("p", line)), createNotice("bad", error.message),
    h("p", h("button", { onclick: () => location.reload() }, "Retry")));
}

export async function renderCasePage(page, jobId) {
  const session = new CaseSession(jobId);
  const context = { session, recording: null, reportQuery: {} };
  const [heads] = await Promise.all([loadHeads(), session.reload()]);
  const header = h("div");
  const body = h("div");
  const renderHeader = () => setChildren(header, createHeader(context, heads));
  page.classList.add("case");
  session.subscribe((job) => {
    page.classList.toggle("signed", Boolean(job.reviewed_by));
    renderHeader();
  });
  setChildren(page, header, session.status, setChildren(body, createNotice("info", "The analysis is in progress.")));
  while (isPending(session.job)) {
    await new Promise((resolve) => setTimeout(resolve, POLL_INTERVAL_MS));
    if (!page.isConnected) return;
    await session.reload();
  }
  setChildren(body, h("p.muted", "Loading…"));
  const sections = await createSections(context).catch((error) => createFallbackSection(session.job, error));
  renderHeader();
  setChildren(body, sections, session.job.head && h("section.editing", createReanalysisForm(session, heads)));
}
