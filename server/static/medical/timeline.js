// Trends and episodes over the whole recording, as SVG whose x coordinates are seconds. A click moves the trace there.

import { createSelect, createSvgElement, h, setChildren } from "../components.js";
import { Clock } from "./clock.js";
import { clamp, findNearestIndex, getPointerPosition, toCssPercent } from "./geometry.js";

const RANGE_LABELS = { 86400: "24 h", 14400: "4 h", 3600: "1 h" };
const MIN_TICK_SPACING_PX = 75;
const KEY_STEP_FRACTION = 0.01;

/** Split the indices of `values` into the runs without a null. */
function splitRuns(values) {
  const runs = [];
  values.forEach((value, index) => {
    if (value === null) return;
    if (!index || values[index - 1] === null) runs.push([]);
    runs.at(-1).push(index);
  });
  return runs;
}

/** Draw a series: its `values` as a line, and the band from `low` to `high`. A null leaves a gap. */
function drawSeries({ name, color, times_s, values, low, high }, toY) {
  const formatPoints = (indices, array) => indices.map((index) => `${times_s[index]} ${toY(array[index]).toFixed(3)}`).join(" ");
  const band = low && splitRuns(low).map((run) => `M${formatPoints(run, low)} ${formatPoints(run.toReversed(), high)}Z`);
  const line = values && splitRuns(values).map((run) => `M${formatPoints(run, values)}h0`);
  return [
    band && createSvgElement("path", { class: line ? "band" : "band outlined", d: band.join(""), fill: color, stroke: color }),
    line && createSvgElement("path", { class: "line", d: line.join(""), stroke: color, "data-name": name }),
  ].filter(Boolean);
}

function readSeriesValue({ times_s, values, low, high }, time_s) {
  const index = findNearestIndex(times_s, time_s);
  return values ? values[index] : [low[index], high[index]].sort((a, b) => Math.abs(b) - Math.abs(a))[0];
}

const createStyled = (selector, style, ...children) => {
  const element = h(selector, children);
  Object.assign(element.style, style);
  return element;
};

export class Timeline {
  #clock;
  #bounds_s;
  #start_s;
  #span_s;
  #trace;
  #legendValues = []; // of `{ element, series, decimals }`
  #rows = h("div");
  #axis = h("div.timeline-axis");
  #viewportMarker = h("div.timeline-viewport");
  #pointerTime = h("span.caption");
  #surface = h("div.timeline-surface", this.#viewportMarker);

  /** `trace` is a TraceView, or null. */
  constructor(recording, trace) {
    this.#clock = new Clock(recording);
    this.#bounds_s = [recording.start_s, recording.end_s];
    this.#start_s = recording.start_s;
    this.#span_s = recording.end_s - recording.start_s;
    this.#trace = trace;
    const duration_s = this.#span_s;
    const ranges = Object.entries(RANGE_LABELS).filter(([range_s]) => 1.5 * range_s < duration_s);
    const rangeSelect = createSelect({ ariaLabel: "Range of the trends", onchange: () => this.#setRange(Number(rangeSelect.value) || duration_s) },
      { ...Object.fromEntries(ranges), all: "Whole recording" }, "all");
    this.element = h("section", h("div.row", h("h2", "Trends"), this.#pointerTime, ranges.length > 0 && trace && rangeSelect),
      h("div.timeline", this.#rows, this.#surface), this.#axis);
    this.#viewportMarker.hidden = !trace;
    this.#addEventListeners();
    new ResizeObserver(() => this.#drawRange()).observe(this.#surface);
  }

  /**
   * `panels` are `{ title, ticks, series, decimals, isTall }`, with the first and last tick as the y range.
   * `lanes` are `{ name, color, spans }`.
   */
  setContent(panels, lanes) {
    this.#legendValues = [];
    const [firstPanel, ...otherPanels] = panels.map((panel) => this.#createPanel(panel));
    setChildren(this.#rows, firstPanel, lanes.map((lane) => this.#createLane(lane)), otherPanels);
    this.#drawRange();
  }

  #createPlot = (label, shapes) => createSvgElement("svg", { preserveAspectRatio: "none", role: "img", "aria-label": label }, shapes);

  #createPanel({ title, ticks, series, decimals = 0, isTall }) {
    const margin = 0.08 * (ticks.at(-1) - ticks[0]);
    const toY = (value) => clamp((ticks.at(-1) + margin - value) / (ticks.at(-1) - ticks[0] + 2 * margin), 0, 1);
    const grid = createSvgElement("path", { class: "grid", d: ticks.map((tick) => `M${this.#bounds_s[0]} ${toY(tick)}H${this.#bounds_s[1]}`).join("") });
    const legend = series.map((item) => {
      const element = h("span");
      this.#legendValues.push({ element, series: item, decimals });
      return createStyled("span", { color: item.color }, item.name, element);
    });
    return h("div.timeline-panel",
      h("div.timeline-legend", h("strong", title), legend),
      h(isTall ? "div.timeline-row.tall" : "div.timeline-row.short",
        h("div", ticks.map((tick) => createStyled("span.timeline-tick", { top: toCssPercent(toY(tick)) }, tick))),
        this.#createPlot(title, [grid, ...series.flatMap((item) => drawSeries(item, toY))])));
  }

  #createLane({ name, color, spans }) {
    const d = spans.map(({ start_s, end_s }) => `M${start_s} 0H${end_s}V1H${start_s}Z`).join("");
    return h("div.timeline-row.lane", createStyled("div", { color }, name),
      this.#createPlot(name, [createSvgElement("path", { d, fill: color, stroke: color })]));
  }

  #addEventListeners() {
    const surface = this.#surface;
    surface.onpointerdown = surface.onpointermove = (event) => {
      const time_s = this.#start_s + getPointerPosition(event, surface).x * this.#span_s;
      this.#showValues(time_s);
      if (event.buttons) this.#trace?.centerOn(time_s);
    };
    surface.onpointerleave = () => this.#showValues(null);
    if (!this.#trace) return;
    Object.assign(surface, { tabIndex: 0, role: "slider", ariaLabel: "Position in the recording", ariaValueMin: this.#bounds_s[0], ariaValueMax: this.#bounds_s[1] });
    surface.onkeydown = (event) => {
      const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      this.#trace.centerOn(this.#trace.center_s + direction * KEY_STEP_FRACTION * this.#span_s);
      this.#showValues(this.#trace.center_s);
    };
    this.#trace.addEventListener("viewport", () => {
      const isOutside = Math.abs(this.#trace.center_s - this.#start_s - this.#span_s / 2) > this.#span_s / 2;
      if (isOutside) this.#setRange(this.#span_s);
      else this.#drawViewport();
    });
  }

  #showValues(time_s) {
    setChildren(this.#pointerTime, time_s !== null && this.#clock.format(time_s));
    for (const { element, series, decimals } of this.#legendValues) {
      setChildren(element, time_s !== null && ` ${readSeriesValue(series, time_s)?.toFixed(decimals) ?? "not measured"}`);
    }
  }

  #setRange(span_s) {
    this.#span_s = span_s;
    this.#start_s = clamp(this.#trace.center_s - span_s / 2, this.#bounds_s[0], this.#bounds_s[1] - span_s);
    this.#drawRange();
  }

  #toFraction = (time_s) => (time_s - this.#start_s) / this.#span_s;

  #drawRange() {
    for (const plot of this.#rows.querySelectorAll("svg")) plot.setAttribute("viewBox", `${this.#start_s} 0 ${this.#span_s} 1`);
    const ticks = this.#clock.listTicks(this.#start_s, this.#start_s + this.#span_s, Math.max(this.#surface.clientWidth / MIN_TICK_SPACING_PX, 4));
    setChildren(this.#axis, ticks.filter(({ time_s }) => this.#toFraction(time_s) < 0.96)
      .map(({ time_s, label }) => createStyled("span", { left: toCssPercent(this.#toFraction(time_s)) }, label)));
    if (this.#trace) this.#drawViewport();
  }

  #drawViewport() {
    const { start_s, span_s } = this.#trace;
    Object.assign(this.#viewportMarker.style, { left: toCssPercent(this.#toFraction(start_s)), width: toCssPercent(span_s / this.#span_s) });
    Object.assign(this.#surface, { ariaValueNow: start_s, ariaValueText: this.#clock.format(start_s) });
  }
}
