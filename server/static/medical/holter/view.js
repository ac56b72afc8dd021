// The view of a Holter: findings, trace, trends, episodes, corrections, diary and beat groups.

import { createNotice, createSection, h, renderBlocks, setChildren } from "../../components.js";
import { Clock } from "../clock.js";
import { addShortcuts, createShortcutLegend } from "../shortcuts.js";
import { createSignOffSection } from "../sign_off.js";
import { Timeline } from "../timeline.js";
import { TraceView } from "../trace/view.js";
import { createBeatEditor } from "./beat_editor.js";
import { createBeatFinder } from "./beat_finder.js";
import { BeatCursor } from "./beats.js";
import { createCorrectionList } from "./corrections.js";
import { createDiary } from "./diary.js";
import { createEpisodeEditor } from "./episode_editor.js";
import { EpisodeList } from "./episode_list.js";
import { createGroupList } from "./groups.js";
import { EPISODE_COLORS, UNUSABLE } from "./labels.js";
import { buildLanes, buildPanels } from "./trends.js";

const CURSOR_STEP_S = 0.04;
const SHORTCUTS = [
  [["N", "P"], "next, previous episode"],
  [["←", "→"], "pan (Shift: a page)"],
  [[",", "."], "beat by beat (Shift: 40 ms)"],
  [["F"], "find next"],
  [["+", "-"], "zoom"],
  [["C"], "calipers"],
];

function createFindings(overview, episodeList) {
  const createItem = ({ text, episode: index }) => {
    const episode = overview.episodes[index];
    const button = h("button.link", { type: "button", onclick: () => episodeList.select(episode, true) }, text);
    button.style.borderLeftColor = EPISODE_COLORS[episode.kind];
    return h("li", button);
  };
  return [
    overview.newer_findings.length > 0 && createNotice("warn", "A newer analysis found: ", overview.newer_findings.join(" ")),
    overview.findings.length ? h("ul.findings", overview.findings.map(createItem)) : h("p", "No episode detected."),
    overview.not_assessed.map((line) => h("p.caption", line)),
  ];
}

const listSpans = ({ episodes, kinds, unusable }) => [
  ...unusable.map((span) => ({ ...span, ...UNUSABLE })),
  ...episodes.map(({ kind, start_s, end_s }) => ({ start_s, end_s, name: kinds[kind].short_name, color: EPISODE_COLORS[kind] })),
];

export async function createHolterView({ session, recording }) {
  const clock = new Clock(recording);
  const trace = new TraceView(session, recording);
  const timeline = new Timeline(recording, trace);
  const cursor = new BeatCursor(session, trace, recording);
  const episodeList = new EpisodeList(clock);

  function showTime(time_s) {
    setChildren(session.status);
    trace.seekTo(time_s);
    cursor.moveTo(time_s);
  }

  const createSeekButton = (time_s) => h("button.link", { type: "button", onclick: () => showTime(time_s) }, clock.format(time_s));
  const context = { session, clock, trace, cursor, episodeList, showTime, createSeekButton };
  const [corrections, diary, finder] = [createCorrectionList, createDiary, createBeatFinder].map((create) => create(context));
  const groups = createGroupList(context, finder.showGroup);
  const findings = h("div");
  const summary = h("div");
  let episodeEditor;
  episodeList.addEventListener("select", () => showTime(episodeList.selected.start_s));
  episodeList.addEventListener("change", () => {
    trace.prefetchTimes_s = episodeList.neighbours.map(({ start_s }) => start_s);
    trace.redraw();
  });

  await session.subscribe(async () => {
    const overview = await session.get("overview");
    await cursor.reload(overview.corrections);
    episodeEditor ??= createEpisodeEditor(context, overview);
    trace.setAnnotations(listSpans(overview), cursor.getMarkerSets);
    timeline.setContent(buildPanels(overview), buildLanes(overview));
    episodeList.setOverview(overview);
    setChildren(findings, createFindings(overview, episodeList));
    setChildren(summary, renderBlocks([{ kind: "facts", items: overview.facts }]));
    await Promise.all([corrections, diary, finder, groups].map(({ render }) => render(overview)));
  });
  addShortcuts(trace.element, {
    n: () => episodeList.step(1),
    p: () => episodeList.step(-1),
    ".": () => cursor.stepBeat(1),
    ",": () => cursor.stepBeat(-1),
    ">": () => cursor.stepTime(CURSOR_STEP_S),
    "<": () => cursor.stepTime(-CURSOR_STEP_S),
    f: finder.findNext,
    c: trace.toggleCalipers,
  });
  return [
    h("div.split", createSection("Findings", findings), createSignOffSection(session)),
    h("div.split.workspace",
      h("section.viewer", trace.element, episodeEditor, createBeatEditor(context, finder.element), createShortcutLegend(SHORTCUTS)),
      h("div", episodeList.element, corrections.element, diary.element),
      timeline.element),
    createSection("Summary", summary),
    groups.element,
  ];
}
