// The view of a resting ECG: the 3×4 layout, the interpretation and the patient's previous ECG.

import { getResource, replaceFieldNames } from "../api.js";
import { createLink, createNotice, createSection, createSelect, h, renderBlocks, setChildren } from "../components.js";
import { formatRecordedTime } from "./job_status.js";
import { createPaperView, findPaperFigure } from "./paper.js";
import { addShortcuts } from "./shortcuts.js";
import { createSignOffSection } from "./sign_off.js";
import { TraceView } from "./trace/view.js";

const MEASUREMENTS = [
  ["Rate", ["heart_rate_bpm"], " bpm"],
  ["PR", ["pr_ms"], " ms"],
  ["QRS", ["qrs_ms"], " ms"],
  ["QT / QTcF", ["qt_ms", "qtc_ms"], " ms"],
  ["P / QRS / T", ["p_axis_deg", "axis_deg", "t_axis_deg"], "°"],
];

function createMeasurements(measurements) {
  return h("div.measurements", MEASUREMENTS.map(([name, keys, unit]) => {
    const texts = keys.map((key) => (Number.isFinite(measurements[key]) ? Math.round(measurements[key]) : "–"));
    return h("span", h("span.caption", name), h("strong", texts.join(" / "), texts.some(Number.isFinite) && unit));
  }));
}

/** Load a job's stored result and report. Return them with the paper view. */
async function loadEcg(jobId, label) {
  const [result, blocks] = await Promise.all([getResource(`jobs/${jobId}/result`), getResource(`jobs/${jobId}/report`, { format: "json" })]);
  const figure = findPaperFigure(blocks);
  const isCalibrated = Boolean(result.measurements.leads);
  const paper = createPaperView(figure, label, isCalibrated, createMeasurements(result.measurements));
  const figureIndex = blocks.indexOf(figure);
  // A heading before the figure marks a new analysis, for a job without a stored report.
  return { result, paper, evidenceBlocks: blocks.filter(({ kind }, index) => index > figureIndex || kind === "heading") };
}

const createLineList = (lines) => h("ul.lines", lines.map((line) => h("li", line)));

function createChanges(comparison) {
  const formatChange = ({ name, unit, previous, current }) =>
    `${name} ${[previous, current].map((value) => value.toFixed(unit === "mV" ? 2 : 0)).join(" to ")} ${unit}`;
  const items = [["New", comparison.new], ["No longer present", comparison.resolved], ["Changed", comparison.changed.map(formatChange)]]
    .filter(([, lines]) => lines.length);
  return [
    comparison.warnings.map((warning) => createNotice("warn", warning)),
    items.length ? h("dl", items.map(([name, lines]) => [h("dt", name), h("dd", lines.join("; "))])) : h("p", "No significant change."),
  ];
}

/** Order jobs by the time of recording if both state one, and then by the time of upload. */
const compareJobTimes = (a, b) => Date.parse(a.recorded_at) - Date.parse(b.recorded_at) || Date.parse(a.created_at) - Date.parse(b.created_at);

/** A second upload of one ECG would compare as "no significant change". The summary includes the measurements. */
const isCopy = (a, b) => (a.recorded_at && b.recorded_at ? a.recorded_at === b.recorded_at : String(a.summary) === String(b.summary));

async function renderPreviousEcg(section, { session, reportQuery }) {
  const { job } = session;
  const { jobs } = job.patient_id ? await getResource("jobs", { patient_id: job.patient_id, head: "diagnose", order: "newest" }) : { jobs: [] };
  const candidates = jobs.filter(({ id, status }) => id !== job.id && status === "done").sort((a, b) => compareJobTimes(b, a));
  if (!candidates.length) {
    section.append(h("p.muted", job.patient_id ? "This patient has no other resting ECG." : "Without a patient ID, no previous ECG can be found."));
    return;
  }
  const getCaveat = (other) => (isCopy(other, job) ? "probably a copy of this ECG" : compareJobTimes(other, job) > 0 && "later than this ECG");
  const describeJob = (other) => [formatRecordedTime(other) ?? "Time not recorded", other.input, getCaveat(other)].filter(Boolean).join(", ");
  const options = [["", "None"], ...candidates.map((other) => [other.id, describeJob(other)])];
  const select = createSelect({ ariaLabel: "Compare with", onchange: showSelection }, Object.fromEntries(options),
    candidates.find((other) => !getCaveat(other))?.id);
  const content = h("div");

  async function showSelection() {
    const previous = candidates.find(({ id }) => id === select.value);
    delete reportQuery.previous;
    setChildren(content, previous && h("p.muted", "Loading…"));
    if (!previous) return;
    const [ecg, comparison] = await Promise.allSettled([loadEcg(previous.id, "Previous ECG"), session.get(`comparison/${previous.id}`)]);
    if (select.value !== previous.id) return;
    if (comparison.value) reportQuery.previous = previous.id;
    const signedText = previous.sign_off?.conclusion;
    setChildren(content,
      comparison.value ? createChanges(comparison.value) : createNotice("bad", comparison.reason.message),
      ecg.value?.paper.element ?? createNotice("bad", ecg.reason.message),
      h("p", h("span.muted", signedText ? `Signed by ${previous.reviewed_by}: ` : "Automatic interpretation: "),
        (signedText?.split("\n") ?? ecg.value?.result.interpretation ?? previous.summary).join(" · "), " ",
        createLink(`case/${previous.id}`, "Open this case")));
  }

  setChildren(section, h("div.row", h("h2", "Previous ECG"), select), content);
  await showSelection();
}

export async function createRestingView(context) {
  const { session, recording } = context;
  const { result, paper, evidenceBlocks } = await loadEcg(session.job.id, "Resting ECG");
  const lines = result.interpretation ?? session.job.summary; // release 0.1.0 stored no interpretation
  const previousSection = createSection("Previous ECG");
  renderPreviousEcg(previousSection, context).catch((error) => previousSection.append(createNotice("bad", error.message)));
  addShortcuts(paper.element, { c: paper.toggleCalipers });
  return [
    ["immediate", "soon"].includes(session.job.urgency) && createNotice(session.job.urgency === "soon" ? "warn" : "bad", h("strong", session.job.summary[0])),
    h("section", paper.element),
    h("div.columns",
      createSection("Automatic interpretation", createLineList(lines),
        result.warnings.map((warning) => h("p.caption", replaceFieldNames(warning))),
        result.device_interpretation?.length > 0 && [h("h2", "The device's interpretation"), createLineList(result.device_interpretation)]),
      createSignOffSection(session, "Reader's interpretation", lines.join("\n"))),
    previousSection,
    h("section", h("details", h("summary", "Evidence and measurements by lead"), renderBlocks(evidenceBlocks))),
    h("section", h("details", h("summary", "All leads, continuous"), new TraceView(session, recording).element)),
  ];
}
