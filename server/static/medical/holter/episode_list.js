// The list of a Holter's episodes: filtered by kind, sorted, and paginated.

import { createSelect, h, setChildren } from "../../components.js";
import { formatCount } from "../../format.js";
import { formatDuration } from "../clock.js";
import { EPISODE_COLORS } from "./labels.js";

const PAGE_SIZE = 10;
const RUN_KINDS = ["vt", "svt"];
const ORDER_LABELS = { urgency: "Most urgent", onset: "Earliest", duration: "Longest", fastest: "Fastest", slowest: "Slowest" };

const getDuration = (episode) => episode.end_s - episode.start_s;

export const describeEpisode = (episode) => [
  RUN_KINDS.includes(episode.kind) && formatCount(episode.beats, "beat"),
  formatDuration(getDuration(episode)),
  episode.heart_rate_bpm && `${Math.round(episode.heart_rate_bpm)} bpm`,
].filter(Boolean).join(", ");

function sortEpisodes(episodes, order, kinds) {
  const comparators = {
    urgency: (a, b) => kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || getDuration(b) - getDuration(a),
    onset: (a, b) => a.start_s - b.start_s,
    duration: (a, b) => getDuration(b) - getDuration(a),
    fastest: (a, b) => (b.heart_rate_bpm ?? 0) - (a.heart_rate_bpm ?? 0),
    slowest: (a, b) => (a.heart_rate_bpm ?? Number.MAX_VALUE) - (b.heart_rate_bpm ?? Number.MAX_VALUE),
  };
  return episodes.toSorted(comparators[order]);
}

/** Dispatches `select` when the user selects an episode, and `change` whenever `selected` may have changed. */
export class EpisodeList extends EventTarget {
  selected = null;
  #clock;
  #overview = null;
  #episodes = []; // filtered and sorted
  #pageIndex = 0;
  #nextIndex = 0; // where `step` continues while nothing is selected
  #kindSelect = h("select", { ariaLabel: "Kind of episode", onchange: () => this.#applyFilter() });
  #orderSelect = createSelect({ ariaLabel: "Order of episodes", onchange: () => this.#applyFilter() }, ORDER_LABELS);
  #list = h("ol.episodes", { ariaLabel: "Episodes" });
  #range = h("span.caption.grow");
  #pageButtons = [["‹", "Previous page of episodes", -1], ["›", "Next page of episodes", 1]].map(([text, ariaLabel, step]) =>
    h("button", { type: "button", ariaLabel, onclick: () => this.#showPage(this.#pageIndex + step) }, text));

  constructor(clock) {
    super();
    this.#clock = clock;
    this.element = h("section", h("h2", "Episodes"), h("div.episode-filters", this.#kindSelect, this.#orderSelect),
      this.#list, h("div.row", this.#range, h("span.button-group", this.#pageButtons)));
  }

  /** The episodes that `step` may select soon, the likeliest first. */
  get neighbours() {
    return [1, 2, -1].map((offset) => this.#getNeighbour(offset)).filter(Boolean);
  }

  /** Show `overview`'s episodes, and keep the selection if an episode of its kind still overlaps it. */
  setOverview(overview) {
    const episodesByKind = Object.groupBy(overview.episodes, ({ kind }) => kind);
    const currentKind = this.#kindSelect.value;
    const createOption = (value, name, episodes) => h("option", { value, selected: value === currentKind }, `${name} (${episodes.length.toLocaleString("en")})`);
    setChildren(this.#kindSelect, createOption("", "All", overview.episodes),
      Object.entries(overview.kinds).map(([kind, { short_name: name }]) => episodesByKind[kind] && createOption(kind, name, episodesByKind[kind])));
    const previous = this.selected;
    if (previous) this.#nextIndex = this.#episodes.indexOf(previous);
    this.selected = episodesByKind[previous?.kind]?.find(({ start_s, end_s }) => start_s < previous.end_s && end_s > previous.start_s) ?? null;
    this.#overview = overview;
    this.#sort();
    this.#showPage(this.#pageIndex);
    this.dispatchEvent(new Event("change"));
  }

  /** Select `episode`. With `isKindFiltered`, also list only its kind. */
  select(episode, isKindFiltered = false) {
    if (isKindFiltered) this.#kindSelect.value = episode.kind;
    this.selected = episode;
    this.#sort();
    this.#showPage(Math.floor(this.#episodes.indexOf(episode) / PAGE_SIZE));
    this.dispatchEvent(new Event("change"));
    this.dispatchEvent(new Event("select"));
  }

  /** Select the next episode in `direction`, 1 or -1, in the list's order. */
  step(direction) {
    const episode = this.#getNeighbour(direction);
    if (episode) this.select(episode);
  }

  #getNeighbour(offset) {
    const index = this.#episodes.indexOf(this.selected);
    return this.#episodes[index < 0 ? this.#nextIndex + (offset > 0 ? offset - 1 : offset) : index + offset];
  }

  #sort() {
    const kind = this.#kindSelect.value;
    const episodes = this.#overview.episodes.filter((episode) => !kind || episode.kind === kind);
    this.#episodes = sortEpisodes(episodes, this.#orderSelect.value, Object.keys(this.#overview.kinds));
  }

  #applyFilter() {
    this.selected = null;
    this.#nextIndex = 0;
    this.#sort();
    this.#showPage(0);
    this.dispatchEvent(new Event("change"));
  }

  #showPage(pageIndex) {
    const total = this.#episodes.length;
    const lastPageIndex = Math.max(Math.ceil(total / PAGE_SIZE) - 1, 0);
    this.#pageIndex = Math.max(Math.min(pageIndex, lastPageIndex), 0);
    const offset = this.#pageIndex * PAGE_SIZE;
    const episodes = this.#episodes.slice(offset, offset + PAGE_SIZE);
    const hadFocus = this.#list.contains(document.activeElement);
    setChildren(this.#list, episodes.map((episode) => this.#createItem(episode)));
    setChildren(this.#range, total ? `${offset + 1}–${offset + episodes.length} of ${total.toLocaleString("en")}` : "No episode detected.");
    this.#pageButtons[0].ariaDisabled = String(this.#pageIndex === 0);
    this.#pageButtons[1].ariaDisabled = String(this.#pageIndex === lastPageIndex);
    if (hadFocus) this.#list.querySelector("[aria-current]")?.focus({ preventScroll: true });
  }

  #createItem(episode) {
    const button = h("button", { type: "button", ariaCurrent: episode === this.selected ? "true" : null, onclick: () => this.select(episode) },
      h("strong", this.#overview.kinds[episode.kind].name),
      h("span.caption", h("time", this.#clock.format(episode.start_s)), ` · ${describeEpisode(episode)}`));
    button.style.borderLeftColor = EPISODE_COLORS[episode.kind];
    return h("li", button);
  }
}
