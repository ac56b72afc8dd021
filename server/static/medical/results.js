// The view of a failed job, and of each head other than the Holter and the resting ECG.

import { replaceFieldNames } from "../api.js";
import { createNotice, createSection, h } from "../components.js";
import { formatPercent } from "../format.js";
import { createPaperView, findPaperFigure } from "./paper.js";
import { addShortcuts } from "./shortcuts.js";
import { createSignOffSection } from "./sign_off.js";
import { Timeline } from "./timeline.js";
import { TraceView } from "./trace/view.js";

const BLUE = "#1d5fa8";
const GREY = "#5b6675";
const WAVE_COLORS = { p: "#15803d", qrs: BLUE, t: "#c2410c" };
const RHYTHM_NAMES = { normal: "Normal", af: "Atrial fibrillation", other: "Other rhythm", noisy: "Too noisy" };
const ABDOMINAL_GAIN = 10; // a fetal QRS complex measures some tens of microvolts
const MAX_MATERNAL_RR_S = 2;

const createProbabilities = (entries) => h("div.probabilities", entries.map(([name, value]) =>
  [h("span", name), h("meter", { value, ariaLabel: name }), h("strong", formatPercent(value))]));

const createMarkers = (times_s, label, color) => ({ times_s, labels: times_s.map(() => label), getColor: () => color });

function describeFetalResult(result) {
  const maternal_s = result.maternal_times_s;
  const maternalRates_bpm = maternal_s.map((time_s, index) => time_s - maternal_s[index - 1]).map((rr_s) => (rr_s <= MAX_MATERNAL_RR_S ? 60 / rr_s : null));
  const unusable = result.unusable.map((span) => ({ ...span, name: "No fetal signal", color: GREY }));
  return {
    markerSets: [createMarkers(maternal_s, "M", GREY), createMarkers(result.fetal_times_s, "F", BLUE)],
    spans: unusable,
    gain: ABDOMINAL_GAIN,
    lanes: unusable.length ? [{ name: "No signal", color: GREY, spans: unusable }] : [],
    panels: [{
      title: "Rate (bpm)",
      ticks: [60, 110, 160, 210],
      isTall: true,
      series: [
        { name: "Fetal", color: BLUE, times_s: result.fetal_times_s, values: result.fetal_heart_rates_bpm },
        { name: "Maternal", color: GREY, times_s: maternal_s, values: maternalRates_bpm },
      ],
    }],
  };
}

// Each maps a result to any of `chart` (nodes), `hasPaper`, the trace's `gain`, `spans` and `markerSets`,
// and the timeline's `panels` and `lanes`.
const DESCRIBERS = {
  rhythm: ({ probabilities }) => ({
    chart: createProbabilities(Object.entries(probabilities).map(([label, value]) => [RHYTHM_NAMES[label], value])),
    hasPaper: true,
  }),
  fetal: describeFetalResult,
  "af-risk": ({ probability }) => ({ chart: createProbabilities([["Paroxysmal AF", probability]]) }),
  "heart-failure": ({ probability }) => ({ chart: createProbabilities([["Heart failure", probability]]) }),
  predict: ({ probabilities }) => ({ chart: createProbabilities(Object.entries(probabilities)) }),
  apnea: ({ minutes }) => ({
    panels: [{
      title: "Apnoea (%)",
      ticks: [0, 50, 100],
      isTall: true,
      series: [{
        name: "Probability",
        color: BLUE,
        times_s: minutes.map(({ start_s }) => start_s + 30),
        values: minutes.map(({ probability }) => probability && 100 * probability),
      }],
    }],
  }),
  waves: ({ waves }) => ({
    spans: waves.map(({ kind, onset_s, offset_s }) => ({ start_s: onset_s, end_s: offset_s, color: WAVE_COLORS[kind] })),
    markerSets: [{ times_s: waves.map((wave) => wave.peak_s), labels: waves.map((wave) => wave.kind.toUpperCase()), getColor: (label) => WAVE_COLORS[label.toLowerCase()] }],
  }),
};

export async function createResultView({ session, recording }) {
  const { job } = session;
  const [result, blocks] = job.status === "done" ? await Promise.all([session.get("result"), session.get("report", { format: "json" })]) : [null, []];
  const { chart, hasPaper, gain = 1, spans = [], markerSets = [], panels, lanes = [] } = (result && DESCRIBERS[job.head]?.(result)) ?? {};
  const headingIndex = blocks.findIndex(({ kind }) => kind === "heading"); // a new analysis may follow the stored findings
  const paragraphs = blocks.slice(0, headingIndex < 0 ? Infinity : headingIndex).filter(({ kind, bold }) => kind === "text" && !bold);
  const sections = [h("div.columns",
    createSection("Findings", job.error && createNotice("warn", replaceFieldNames(job.error.message)),
      paragraphs.map(({ text, urgent }, index) => h(urgent ? "p.urgent" : "p", index ? text : h("strong", text))), chart),
    createSignOffSection(session))];
  const paper = hasPaper && createPaperView(findPaperFigure(blocks), "Rhythm strip", recording.units === "mV",
    h("h2", recording.kind === "ppg" ? "Pulse waveform" : "Strip", result.heart_rate_bpm && `, ${Math.round(result.heart_rate_bpm)} bpm`));
  const trace = recording?.leads.length > 0 && new TraceView(session, recording);
  if (paper) sections.push(h("section", paper.element));
  if (panels) {
    const timeline = new Timeline(recording, trace || null);
    timeline.setContent(panels, lanes);
    sections.push(timeline.element);
  }
  if (trace) {
    if (recording.units === "mV") trace.setGain(gain);
    trace.setAnnotations(spans, () => markerSets);
    addShortcuts((paper || trace).element, { c: paper ? paper.toggleCalipers : trace.toggleCalipers });
    sections.push(h("section", paper ? h("details", h("summary", "The whole recording"), trace.element) : trace.element));
  }
  return sections;
}
