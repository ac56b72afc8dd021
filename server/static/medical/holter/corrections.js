// The list of a Holter's corrections, each with its undo button.

import { h, setChildren } from "../../components.js";
import { BEAT_LABELS, listEpisodeLabels } from "./labels.js";

function describeCorrection({ action, label, group, episode, end_s }, episodeLabels, clock) {
  const episodeName = episodeLabels[episode] ?? "Episode";
  const describers = {
    relabel: () => `${group ? `Group ${group}` : "Beat"} relabelled as ${BEAT_LABELS[label]}`,
    insert: () => `Beat inserted as ${BEAT_LABELS[label]}`,
    add: () => `${episodeLabels[label]} added, until ${clock.format(end_s)}`,
    retype: () => `${episodeName} changed to: ${episodeLabels[label]}`,
    delete: () => `${episodeName} deleted`,
  };
  return describers[action]();
}

/** Return `{ element, render }`. */
export function createCorrectionList({ session, clock, createSeekButton }) {
  const list = h("div");
  const element = h("section", { tabIndex: -1, ariaLabel: "Corrections" }, h("h2", "Corrections"), list);

  async function undoCorrection({ id }) {
    await session.change("DELETE", `corrections/${id}`);
    element.focus({ preventScroll: true });
  }

  function render(overview) {
    const episodeLabels = listEpisodeLabels(overview);
    const createItem = (correction) => h("li",
      h("span.grow", correction.time_s !== null && createSeekButton(correction.time_s), " ", describeCorrection(correction, episodeLabels, clock)),
      session.createButton("Undo", () => undoCorrection(correction), "button.editing"));
    setChildren(list, overview.corrections.length ? h("ul.entries", overview.corrections.toReversed().map(createItem)) : h("p.muted", "No corrections."));
  }

  return { element, render };
}
