// A cache of time ranges that are fetched ahead of the viewport.
// Tile `index` of size `step_s` covers two steps, so any viewport of up to one step lies within one tile.

import { RETRY_INTERVAL_MS } from "../../remote_view.js";

const MAX_TILES = 40;
const MAX_CONCURRENT_REQUESTS = 2;

function getTile(start_s, step_s) {
  const index = Math.max(Math.floor(start_s / step_s), 0);
  return { key: `${step_s}/${index}`, start_s: index * step_s, end_s: (index + 2) * step_s };
}

export class TileCache {
  error = null; // of the last request
  #fetchRange;
  #onUpdate;
  #tiles = new Map(); // in order of use
  #pendingKeys = new Set();
  #retryTimer = null;

  /** `fetchRange(start_s, end_s)` loads a tile. `onUpdate()` follows each response, and each retry interval. */
  constructor(fetchRange, onUpdate) {
    this.#fetchRange = fetchRange;
    this.#onUpdate = onUpdate;
  }

  /** Return the data of the viewport from `start_s`, or undefined if it is not loaded. */
  get(start_s, step_s) {
    const { key } = getTile(start_s, step_s);
    const tile = this.#tiles.get(key);
    if (this.#tiles.delete(key)) this.#tiles.set(key, tile);
    return tile?.data;
  }

  /** Return the data of the most recently used tile that contains `time_s`, of any size. */
  findContaining = (time_s) => [...this.#tiles.values()].findLast(({ start_s, end_s }) => start_s <= time_s && time_s < end_s)?.data;

  /** Fetch the first missing tiles of the viewports from `starts_s`. Call it again after each update. */
  request(starts_s, step_s) {
    for (const tile of starts_s.map((start_s) => getTile(start_s, step_s))) {
      if (this.#pendingKeys.size >= MAX_CONCURRENT_REQUESTS || this.#retryTimer !== null) return;
      if (!this.#tiles.has(tile.key) && !this.#pendingKeys.has(tile.key)) this.#load(tile);
    }
  }

  /** Load the tile of one viewport, and reject on a failure. */
  preload = (start_s, step_s) => this.#fetchTile(getTile(start_s, step_s));

  async #fetchTile(tile) {
    this.#tiles.set(tile.key, { ...tile, data: await this.#fetchRange(tile.start_s, tile.end_s) });
    if (this.#tiles.size > MAX_TILES) this.#tiles.delete(this.#tiles.keys().next().value);
  }

  async #load(tile) {
    this.#pendingKeys.add(tile.key);
    try {
      await this.#fetchTile(tile);
      this.error = null;
    } catch (error) {
      this.error = error;
      this.#retryTimer ??= setTimeout(() => {
        this.#retryTimer = null;
        this.#onUpdate();
      }, RETRY_INTERVAL_MS);
    }
    this.#pendingKeys.delete(tile.key);
    this.#onUpdate();
  }
}
