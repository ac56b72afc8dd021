// A recording's times, formatted as on its report: clock times if the start is known, otherwise elapsed times.

import { formatElapsed } from "../format.js";

const DAY_S = 86400;
const TICK_STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10800, 21600, 43200, DAY_S, 2 * DAY_S, 4 * DAY_S];
const MONTH_FORMAT = new Intl.DateTimeFormat("en-US", { month: "short", timeZone: "UTC" });

export function formatDuration(duration_s) {
  const minutes = Math.floor(Math.round(duration_s) / 60);
  const pad = (value) => String(value % 60).padStart(2, "0");
  if (minutes >= 60) return `${Math.floor(minutes / 60)} h ${pad(minutes)} min`;
  return minutes ? `${minutes} min ${pad(Math.round(duration_s))} s` : `${duration_s.toFixed(1)} s`;
}

export class Clock {
  #origin_s; // the local time at 0 s, read as UTC so that the browser's zone has no effect; 0 for elapsed times
  #hasDate;
  #spansMidnight;

  constructor({ clock, has_date, start_s, end_s }) {
    this.isElapsed = !clock;
    this.#origin_s = clock ? Date.parse(`${clock}Z`) / 1000 : 0;
    this.#hasDate = has_date;
    this.#spansMidnight = this.#getDayIndex(end_s) > this.#getDayIndex(has_date ? start_s : 0);
  }

  format(time_s, decimals = 0) {
    const time = this.#formatTimeOfDay(time_s, decimals);
    return this.#spansMidnight && !this.isElapsed ? `${this.#formatDay(time_s)} ${time}` : time;
  }

  /** Return up to `maxCount` round times from `start_s` to `end_s`, as `{ time_s, label }`. */
  listTicks(start_s, end_s, maxCount) {
    const step_s = TICK_STEPS_S.find((candidate_s) => (end_s - start_s) / candidate_s <= maxCount) ?? end_s - start_s;
    const first_s = Math.ceil((this.#origin_s + start_s) / step_s) * step_s - this.#origin_s;
    return Array.from({ length: Math.floor((end_s - first_s) / step_s) + 1 }, (_, index) => {
      const time_s = first_s + index * step_s;
      const time = this.#formatTimeOfDay(time_s + 0.5, 0);
      if (step_s < 60) return { time_s, label: time };
      return { time_s, label: time === "00:00:00" ? this.#formatDay(time_s + 0.5) : time.slice(0, -3) };
    });
  }

  /** Parse h:mm or h:mm:ss. A time of day gives its occurrence nearest to `near_s` within `bounds_s`. */
  parse(text, near_s, [first_s, last_s]) {
    const [hours, minutes, seconds = 0] = text.split(":").map(Number);
    const time_s = 3600 * hours + 60 * minutes + seconds;
    if (this.isElapsed) return time_s;
    const offset_s = time_s - (this.#origin_s % DAY_S);
    const nearest_s = offset_s + Math.round((near_s - offset_s) / DAY_S) * DAY_S;
    return [nearest_s, nearest_s + DAY_S, nearest_s - DAY_S].find((candidate_s) => candidate_s >= first_s && candidate_s <= last_s) ?? nearest_s;
  }

  #getDayIndex = (time_s) => Math.floor((this.#origin_s + time_s) / DAY_S);

  #toDate = (time_s) => new Date(1000 * (this.#origin_s + time_s));

  #formatDay(time_s) {
    if (!this.#hasDate) return `day ${this.#getDayIndex(time_s) - this.#getDayIndex(0) + 1}`;
    const date = this.#toDate(time_s);
    return `${date.toISOString().slice(8, 10)} ${MONTH_FORMAT.format(date)}`;
  }

  #formatTimeOfDay(time_s, decimals) {
    if (this.isElapsed) return formatElapsed(decimals ? time_s : Math.floor(time_s), decimals);
    return this.#toDate(time_s).toISOString().slice(11, decimals ? 20 + decimals : 19);
  }
}
