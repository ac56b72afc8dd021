// The beats around the trace's viewport, and the cursor that selects one.

import { findNearestIndex } from "../geometry.js";
import { TileCache } from "../trace/tile_cache.js";
import { BEAT_COLORS } from "./labels.js";

const TILE_STEP_S = 900;
const SNAP_DISTANCE_S = 0.15; // the server allows no insertion nearer to a beat
const CONTEXT_S = 300; // a tile starts at least this long before the viewport

/** Dispatches `change` when the cursor moves, or the beat at it may have changed. */
export class BeatCursor extends EventTarget {
  #session;
  #trace;
  #end_s;
  #tiles = null;
  #removed_s = []; // the beats that a correction marks as X
  #requested_s = null; // a cursor position that waits for its beats

  constructor(session, trace, recording) {
    super();
    this.#session = session;
    this.#trace = trace;
    this.#end_s = recording.end_s;
    trace.addEventListener("pick", ({ detail }) => this.moveTo(detail));
  }

  get time_s() {
    return this.#trace.cursor_s;
  }

  /** Return `{ label, rr_ms }` of the beat at the cursor, or null. */
  get beat() {
    if (this.#removed_s.includes(this.time_s)) return { label: "X", rr_ms: null };
    const { times_s = [], labels, rr_ms } = this.#getBeats(this.time_s) ?? {};
    const index = times_s.indexOf(this.time_s);
    return index < 0 ? null : { label: labels[index], rr_ms: rr_ms[index] };
  }

  /** Discard the cached beats, once those of the viewport are loaded again. */
  async reload(corrections) {
    const fetchRange = (start_s, end_s) => this.#session.get("beats", { start_s, end_s: Math.min(end_s, this.#end_s + 1) });
    const tiles = new TileCache(fetchRange, () => {
      this.#trace.redraw();
      if (this.#requested_s !== null) this.moveTo(this.#requested_s);
    });
    await tiles.preload((this.time_s ?? this.#trace.start_s) - CONTEXT_S, TILE_STEP_S);
    this.#tiles = tiles;
    this.#removed_s = corrections.filter(({ label, group }) => label === "X" && !group).map(({ time_s }) => time_s).sort((a, b) => a - b);
    if (this.time_s !== null) this.moveTo(this.time_s);
  }

  getMarkerSets = (start_s) => {
    const starts_s = this.#trace.listLikelyStarts().toSpliced(1, 0, this.time_s ?? start_s);
    this.#tiles.request(starts_s.map((time_s) => time_s - CONTEXT_S), TILE_STEP_S);
    const beats = this.#getBeats(start_s);
    const getColor = (label) => BEAT_COLORS[label];
    const removed = { times_s: this.#removed_s, labels: this.#removed_s.map(() => "X"), getColor, rowIndex: 0 };
    return beats ? [{ ...beats, getColor }, removed] : null;
  };

  /** Put the cursor on the beat nearest to `time_s` if there is one close by, and otherwise at `time_s`. */
  moveTo(time_s, snapDistance_s = SNAP_DISTANCE_S) {
    const times_s = this.#listTimes(time_s);
    const nearest_s = times_s[findNearestIndex(times_s, time_s)];
    this.#requested_s = this.#getBeats(time_s) ? null : time_s;
    this.#trace.cursor_s = Math.abs(nearest_s - time_s) <= snapDistance_s ? nearest_s : Number(time_s.toFixed(3));
    this.#trace.redraw();
    this.dispatchEvent(new Event("change"));
  }

  /** Move to the next beat in `direction`, 1 or -1. */
  stepBeat(direction) {
    const origin_s = this.#getOrigin();
    const times_s = this.#listTimes(origin_s);
    this.#moveIntoView(direction > 0 ? times_s.find((time_s) => time_s > origin_s) : times_s.findLast((time_s) => time_s < origin_s));
  }

  stepTime(step_s) {
    this.#moveIntoView(Math.min(Math.max(this.#getOrigin() + step_s, 0), this.#end_s));
  }

  #moveIntoView(time_s) {
    if (time_s === undefined) return;
    if (!this.#trace.isVisible(time_s)) this.#trace.centerOn(time_s);
    this.moveTo(time_s, 0);
  }

  #getOrigin = () => (this.time_s !== null && this.#trace.isVisible(this.time_s) ? this.time_s : this.#trace.center_s);

  #getBeats = (time_s) => this.#tiles.get(time_s - CONTEXT_S, TILE_STEP_S);

  #listTimes = (time_s) => [...(this.#getBeats(time_s)?.times_s ?? []), ...this.#removed_s].sort((a, b) => a - b);
}
