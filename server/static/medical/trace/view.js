// A waveform viewer. It fetches only the tiles around its viewport, so its cost is independent of the duration.

import { createNotice, createSelect, h, setChildren } from "../../components.js";
import { createCalipers } from "../calipers.js";
import { Clock } from "../clock.js";
import { clamp, getPointerPosition } from "../geometry.js";
import { addShortcuts } from "../shortcuts.js";
import { AXIS_HEIGHT_PX, paintTrace, SPAN_ROWS_HEIGHT_PX, TOP_MARGIN_PX } from "./painter.js";
import { TileCache } from "./tile_cache.js";

const SPANS_S = [2, 4, 10, 30, 60, 120, 300];
const TILE_POINTS = 4000;
const PAN_PREFETCH_OFFSETS = [1, -1, 2, -2, 3]; // in spans
const SEEK_PREFETCH_OFFSETS = [1, -1];
const MIN_WIDE_VIEWPORT_PX = 700;
const MV_PER_S = 2.5; // the aspect ratio of ECG paper: 25 mm/s and 10 mm/mV
const TACHOGRAM_HEIGHT_PX = 200;
const TACHOGRAM_SPAN_S = 30;
const MAX_CLICK_MOVEMENT_PX = 4;
const MIN_WHEEL_ZOOM_INTERVAL_MS = 200;
const GAIN_LABELS = { "0.5": "Gain ½", "1.0": "Gain 1", "2.0": "Gain 2", "4.0": "Gain 4", "10.0": "Gain 10", "20.0": "Gain 20" };

/** Dispatches `viewport` after a pan or zoom, and `pick` with a time in seconds as `detail` after a click. */
export class TraceView extends EventTarget {
  start_s;
  cursor_s = null;
  prefetchTimes_s = []; // where `seekTo` may go next
  #recording;
  #clock;
  #tiles;
  #paperSpan_s; // at this span, the grid is square
  #zoomSpan_s;
  #spans = [];
  #getMarkerSets = () => [];
  #isDrawScheduled = false;
  #wasSeek = false; // whether the last move was a seek, which makes another seek likelier than a pan
  #canvas = h("canvas", { tabIndex: 0, role: "img", ariaLabel: "ECG trace", ariaBusy: "true" });
  #status = h("div");
  #rangeLabel = h("span.muted.grow", { role: "timer" });
  #gainSelect = createSelect({ ariaLabel: "Gain", onchange: () => this.redraw() }, GAIN_LABELS, "1.0");
  #leadSelect;
  #calipers = createCalipers(() => ({
    width_s: this.span_s,
    height_mv: this.#canvas.clientHeight / (this.#paperPxPerMv * this.#gainSelect.value),
    isCalibrated: this.#recording.units === "mV",
  }));

  constructor(session, recording) {
    super();
    const hasWaveform = recording.leads.length > 0;
    this.#recording = recording;
    this.#clock = new Clock(recording);
    this.start_s = recording.start_s;
    if (recording.kind === "ppg") this.#canvas.ariaLabel = "Pulse trace";
    const fetchRange = (start_s, end_s) => session.get("trace", { start_s, end_s: Math.min(end_s, recording.end_s), points: TILE_POINTS });
    this.#tiles = hasWaveform ? new TileCache(fetchRange, () => this.redraw()) : null;
    this.#leadSelect = createSelect({ ariaLabel: "Leads", onchange: () => this.redraw() }, { ...recording.leads, all: "All leads" }, "all");
    this.element = h("div.trace",
      h("div.row.toolbar", this.#rangeLabel, this.#calipers.controls, recording.leads.length > 1 && this.#leadSelect,
        hasWaveform && this.#gainSelect, this.#createNavigation()),
      this.#status, h("div.trace-surface", this.#canvas, this.#calipers.overlay));
    this.#addPointerListeners();
    const panByKey = (direction) => (event) => this.#pan(direction * (event.shiftKey ? 1 : 0.2));
    addShortcuts(this.element, { ArrowLeft: panByKey(-1), ArrowRight: panByKey(1), "+": () => this.#zoom(-1), "-": () => this.#zoom(1) });
    new ResizeObserver(() => this.#fitToWindow()).observe(this.element);
    this.#fitToWindow();
  }

  get span_s() {
    return Math.min(this.#zoomSpan_s, Math.max(this.#recording.end_s - this.#recording.start_s, this.#paperSpan_s));
  }

  get center_s() {
    return this.start_s + this.span_s / 2;
  }

  get #paperPxPerMv() {
    return this.#canvas.clientWidth / this.#paperSpan_s / MV_PER_S;
  }

  setGain(gain) {
    this.#gainSelect.value = gain.toFixed(1);
  }

  toggleCalipers = () => this.#calipers.toggle();

  focus = () => this.#canvas.focus({ preventScroll: true });

  isVisible = (time_s) => time_s >= this.start_s && time_s <= this.start_s + this.span_s;

  /**
   * `spans` are `{ start_s, end_s, color, name }`. `getMarkerSets(start_s)` returns the markers of a viewport,
   * each set as `{ times_s, labels, getColor, rr_ms, rowIndex }`, or null while they load.
   */
  setAnnotations(spans, getMarkerSets) {
    this.#spans = spans;
    this.#getMarkerSets = getMarkerSets;
    this.redraw();
  }

  centerOn(time_s) {
    this.#setStart(time_s - this.span_s / 2);
  }

  /** Show `time_s` at paper speed, with some context before it. */
  seekTo(time_s) {
    this.#zoomSpan_s = Math.min(this.#zoomSpan_s, this.#paperSpan_s);
    this.#setStart(this.#getSeekStart(time_s));
    this.#wasSeek = true;
    this.#canvas.scrollIntoView({ block: "nearest" });
  }

  /** Return the start of the viewport, and then the starts that are likely to follow. */
  listLikelyStarts() {
    const seekStarts_s = this.prefetchTimes_s.map(this.#getSeekStart);
    const panStarts_s = (this.#wasSeek ? SEEK_PREFETCH_OFFSETS : PAN_PREFETCH_OFFSETS).map((offset) => this.start_s + offset * this.span_s);
    return [this.start_s, ...(this.#wasSeek ? [...seekStarts_s, ...panStarts_s] : [...panStarts_s, ...seekStarts_s])].map(this.#clampStart);
  }

  redraw() {
    if (this.#isDrawScheduled) return;
    this.#isDrawScheduled = true;
    requestAnimationFrame(() => {
      this.#isDrawScheduled = false;
      if (this.#canvas.checkVisibility()) this.#draw();
    });
  }

  #getSeekStart = (time_s) => time_s - 0.3 * this.span_s;

  #clampStart = (start_s) => clamp(start_s, this.#recording.start_s, this.#recording.end_s - this.span_s);

  #fitToWindow() {
    const waveformSpan_s = innerWidth < MIN_WIDE_VIEWPORT_PX ? 4 : 10;
    const paperSpan_s = this.#tiles ? waveformSpan_s : TACHOGRAM_SPAN_S;
    if (paperSpan_s === this.#paperSpan_s) return this.redraw();
    this.#paperSpan_s = this.#zoomSpan_s = paperSpan_s;
    this.#setStart(this.start_s);
  }

  #createNavigation() {
    const createButton = (text, ariaLabel, onclick) => h("button", { type: "button", ariaLabel, title: ariaLabel, onclick }, text);
    const input = h("input", { ariaLabel: "Go to time", placeholder: "Go to time", required: true, pattern: "\\d{1,3}:[0-5]\\d(:[0-5]\\d)?", title: "h:mm or h:mm:ss" });
    const form = h("form.go-to", input);
    form.onsubmit = (event) => {
      event.preventDefault();
      const { start_s, end_s } = this.#recording;
      const time_s = clamp(this.#clock.parse(input.value, this.center_s, [start_s, end_s]), start_s, end_s);
      this.seekTo(time_s);
      this.dispatchEvent(new CustomEvent("pick", { detail: time_s }));
      form.reset();
      this.focus();
    };
    return [
      this.#recording.end_s - this.#recording.start_s > 60 && form,
      h("span.button-group",
        createButton("‹", "Earlier", () => this.#pan(-0.8)), createButton("›", "Later", () => this.#pan(0.8)),
        createButton("+", "Zoom in", () => this.#zoom(-1)), createButton("−", "Zoom out", () => this.#zoom(1))),
    ];
  }

  #addPointerListeners() {
    const canvas = this.#canvas;
    let dragOrigin = null;
    let lastZoomTime_ms = 0;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      dragOrigin = { x: event.clientX, start_s: this.start_s };
    };
    canvas.onpointermove = (event) => {
      if (dragOrigin && event.buttons) this.#setStart(dragOrigin.start_s + ((dragOrigin.x - event.clientX) / canvas.clientWidth) * this.span_s);
    };
    canvas.onpointerup = (event) => {
      const detail = Math.min(this.start_s + getPointerPosition(event, canvas).x * this.span_s, this.#recording.end_s);
      if (Math.abs(dragOrigin?.x - event.clientX) < MAX_CLICK_MOVEMENT_PX) this.dispatchEvent(new CustomEvent("pick", { detail }));
      dragOrigin = null;
    };
    canvas.onwheel = (event) => {
      if (!event.ctrlKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
      event.preventDefault();
      if (!event.ctrlKey) this.#pan(event.deltaX / canvas.clientWidth);
      else if (event.timeStamp - lastZoomTime_ms > MIN_WHEEL_ZOOM_INTERVAL_MS) {
        lastZoomTime_ms = event.timeStamp;
        this.#zoom(Math.sign(event.deltaY), getPointerPosition(event, canvas).x);
      }
    };
  }

  #pan(spanFraction) {
    this.#setStart(this.start_s + spanFraction * this.span_s);
  }

  #zoom(levelStep, anchorFraction = 0.5) {
    if (levelStep > 0 && this.span_s < this.#zoomSpan_s) return; // the whole recording is visible
    const anchor_s = this.start_s + anchorFraction * this.span_s;
    this.#zoomSpan_s = SPANS_S[SPANS_S.indexOf(this.#zoomSpan_s) + levelStep] ?? this.#zoomSpan_s;
    this.#setStart(anchor_s - anchorFraction * this.span_s);
  }

  #setStart(start_s) {
    this.start_s = this.#clampStart(start_s);
    this.#wasSeek = false;
    const end_s = Math.min(this.start_s + this.span_s, this.#recording.end_s);
    setChildren(this.#rangeLabel, `${this.#clock.format(this.start_s)} to ${this.#clock.format(end_s)}`);
    this.#canvas.ariaBusy = "true";
    this.redraw();
    this.dispatchEvent(new Event("viewport"));
  }

  #draw() {
    const { start_s, span_s } = this;
    const { leads } = this.#recording;
    this.#tiles?.request(this.listLikelyStarts(), this.#zoomSpan_s);
    const envelope = this.#tiles?.get(start_s, this.#zoomSpan_s);
    const markerSets = this.#getMarkerSets(start_s);
    const leadIndices = this.#leadSelect.value === "all" ? [...leads.keys()] : [Number(this.#leadSelect.value)];
    const rowHeight_px = this.#paperPxPerMv * ([6, 4, 3][leadIndices.length - 1] ?? 2.5);
    const bottomMargin_px = AXIS_HEIGHT_PX + (this.#spans.some(({ name }) => name) ? SPAN_ROWS_HEIGHT_PX : 0);
    this.#canvas.style.height = `${Math.round(TOP_MARGIN_PX + bottomMargin_px + (leadIndices.length * rowHeight_px || TACHOGRAM_HEIGHT_PX))}px`;
    paintTrace(this.#canvas, {
      start_s,
      span_s,
      leadIndices,
      rowHeight_px,
      bottomMargin_px,
      envelope: envelope ?? this.#tiles?.findContaining(this.center_s),
      markerSets: markerSets ?? [],
      spans: this.#spans,
      cursor_s: this.cursor_s,
      paperPxPerMv: this.#paperPxPerMv,
      gain: Number(this.#gainSelect.value),
      clock: this.#clock,
      recording: this.#recording,
    });
    const isLoaded = markerSets !== null && Boolean(envelope || !this.#tiles);
    this.#canvas.ariaBusy = String(!isLoaded);
    const error = !envelope && this.#tiles?.error;
    setChildren(this.#status, error && createNotice("bad", error.message, " Retrying…"));
    this.#calipers.update();
  }
}
