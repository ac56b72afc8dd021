// The form that changes or deletes the selected episode, or adds one.

import { createSelect, h, setChildren } from "../../components.js";
import { describeEpisode } from "./episode_list.js";
import { listEpisodeLabels } from "./labels.js";

const getLabel = (episode) => episode.subtype ?? episode.kind;
const getTarget = (episode) => ({ time_s: (episode.start_s + episode.end_s) / 2, episode: getLabel(episode) });

/** Return the corrections that turn `episode`, which is null for a new one, into `draft`. */
function buildCorrections(episode, draft) {
  if (draft.start_s === null || draft.end_s === null) throw new Error("Click the trace to place the cursor, and set the episode's start and end there.");
  if (draft.end_s <= draft.start_s) throw new Error("The episode's end must be after its start.");
  const addition = { action: "add", label: draft.label, time_s: draft.start_s, end_s: draft.end_s };
  if (!episode) return [addition];
  if (draft.start_s !== episode.start_s || draft.end_s !== episode.end_s) return [{ action: "delete", ...getTarget(episode) }, addition];
  return draft.label === getLabel(episode) ? [] : [{ action: "retype", label: draft.label, ...getTarget(episode) }];
}

export function createEpisodeEditor({ session, clock, cursor, trace, episodeList }, overview) {
  const element = h("div.editor");
  const labels = listEpisodeLabels(overview);
  const createButton = (text, onclick, selector = "button") => h(selector, { type: "button", onclick }, text);

  async function saveCorrections(corrections) {
    if (corrections.length) await session.change("POST", "corrections/batch", { corrections });
    renderSummary();
    trace.focus();
  }

  function renderSummary() {
    const episode = episodeList.selected;
    setChildren(element,
      episode ? h("span.grow", { ariaLive: "polite" }, h("strong", labels[getLabel(episode)]),
        h("div.caption", `${clock.format(episode.start_s)} · ${describeEpisode(episode)}. ${episode.note ?? ""} `,
          createButton("Show its end", () => trace.seekTo(episode.end_s), "button.link")))
        : h("span.muted.grow", "No episode is selected."),
      h("span.button-group", createButton("‹ Previous", () => episodeList.step(-1)), createButton("Next episode ›", () => episodeList.step(1))),
      h("span.button-group.editing",
        episode && createButton("Edit", () => renderForm(episode)),
        episode && session.createButton("Delete episode", () => saveCorrections([{ action: "delete", ...getTarget(episode) }])),
        createButton("Add episode", () => renderForm(null))));
  }

  function renderForm(episode) {
    const draft = { start_s: episode?.start_s ?? cursor.time_s, end_s: episode?.end_s ?? null };
    const select = createSelect({ ariaLabel: "New kind of the episode" }, labels, episode ? getLabel(episode) : "af");
    const createBoundField = (name, key) => {
      const output = h("output");
      const setBound = (time_s) => {
        draft[key] = time_s;
        setChildren(output, time_s === null ? "not set" : clock.format(time_s, 2));
      };
      setBound(draft[key]);
      return h("span.bound", h("span.caption", `${name} `, output), createButton(`${name} at cursor`, () => setBound(cursor.time_s ?? draft[key])));
    };
    const form = session.createForm("Save episode", [select, createBoundField("Start", "start_s"), createBoundField("End", "end_s")],
      () => saveCorrections(buildCorrections(episode, { ...draft, label: select.value })));
    form.append(createButton("Cancel", () => saveCorrections([])));
    setChildren(element, form);
    select.focus();
  }

  episodeList.addEventListener("change", renderSummary);
  return element;
}
