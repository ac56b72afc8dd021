// Draws one frame of the trace on a canvas.

import { bisectLeft, clamp } from "../geometry.js";

export const TOP_MARGIN_PX = 34;
export const AXIS_HEIGHT_PX = 20;
export const SPAN_ROWS_HEIGHT_PX = 32; // below the paper; a third row covers its lower edge
const SPAN_LABEL_HEIGHT_PX = 16;
const MIN_LABEL_SPACING_PX = 14;
const MIN_INTERVAL_LABEL_PX = 34;
const MIN_GRID_SPACING_PX = 3;
const MIN_TICK_SPACING_PX = 90;
const TACHOGRAM_TICKS_MS = [500, 1000, 1500, 2000];
const MAX_TACHOGRAM_MS = 2300;
const COLORS = { waveform: "#111827", text: "#5b6675", accent: "#1d5fa8", grid: "#dde2e9" };
const PAPER_GRIDS = [ // the amplitudes apply at a gain of 1
  { step_s: 0.04, step_mv: 0.1, color: "#fcf0f0" },
  { step_s: 0.2, step_mv: 0.5, color: "#f0c6c6" },
];

/** Clear `canvas`, and return its 2D context and size, both in CSS pixels. */
function resetCanvas(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  Object.assign(context, { font: "12px system-ui, sans-serif", lineJoin: "round" });
  return { context, width, height };
}

function drawText(context, text, x, y, fillStyle, textAlign = "center") {
  Object.assign(context, { fillStyle, textAlign });
  context.fillText(text, x, y);
}

/** Draw the time axis, and ECG paper or else one line for each tick. */
function drawGrid({ context, width, height, top, bottom, toX, start_s, span_s, paperPxPerMv, gain, clock, recording }) {
  const ticks = clock.listTicks(start_s, start_s + span_s, width / MIN_TICK_SPACING_PX);
  const grids = recording.kind === "waveform" ? PAPER_GRIDS.filter(({ step_s }) => (step_s / span_s) * width >= MIN_GRID_SPACING_PX) : [];
  for (const { step_s, step_mv, color } of grids) {
    context.fillStyle = color;
    for (let index = Math.ceil(start_s / step_s); index * step_s <= start_s + span_s; index++) {
      context.fillRect(Math.round(toX(index * step_s)), top, 1, bottom - top);
    }
    const step_px = step_mv * paperPxPerMv;
    if (step_px >= MIN_GRID_SPACING_PX) for (let y = top; y <= bottom; y += step_px) context.fillRect(0, Math.round(y), width, 1);
  }
  for (const { time_s, label } of ticks) {
    const x = Math.round(toX(time_s));
    context.fillStyle = COLORS.grid;
    if (!grids.length) context.fillRect(x, top, 1, bottom - top);
    if (x > 28 && x < width - 28) drawText(context, label, x, height - 5, COLORS.text);
  }
  const amplitude = recording.units === "mV" ? ` by ${PAPER_GRIDS[1].step_mv / gain} mV` : "; amplitude not calibrated";
  if (grids.length) drawText(context, `Large box: 0.2 s${amplitude}`, width - 6, top + 14, COLORS.text, "right");
}

/** Tint each span. Those with a `name` also get a labelled bar, in one row for each name. */
function drawSpans({ context, width, top, bottom, toX, start_s, span_s, spans }) {
  const visibleSpans = spans.filter((span) => span.end_s >= start_s && span.start_s <= start_s + span_s);
  const names = [...new Set(visibleSpans.map(({ name }) => name))];
  for (const { name, color, ...span } of visibleSpans) {
    const left = Math.max(toX(span.start_s), 0);
    const spanWidth = Math.max(Math.min(toX(span.end_s), width) - left, 2);
    context.fillStyle = `${color}${name ? "0b" : "22"}`;
    context.fillRect(left, top, spanWidth, bottom - top);
    if (!name) continue;
    const rowIndex = names.indexOf(name);
    const y = bottom + 1 + (rowIndex < 2 ? rowIndex : 1 - rowIndex) * SPAN_LABEL_HEIGHT_PX;
    context.fillStyle = color;
    context.fillRect(left, y, spanWidth, SPAN_LABEL_HEIGHT_PX - 1);
    if (context.measureText(name).width + 6 < spanWidth) drawText(context, name, left + 3, y + 12, "white", "left");
  }
}

function drawLeads({ context, top, bottom, toX, start_s, span_s, paperPxPerMv, gain, rowHeight_px, envelope, leadIndices }) {
  const { leads, step_s, low, high } = envelope;
  const startIndex = Math.max(Math.floor((start_s - envelope.start_s) / step_s), 0);
  const stopIndex = Math.min(Math.ceil((start_s + span_s - envelope.start_s) / step_s) + 1, low[0].length);
  Object.assign(context, { strokeStyle: COLORS.waveform, lineWidth: 1.2 });
  leadIndices.forEach((leadIndex, rowIndex) => {
    const toY = (value_mv) => clamp(top + (rowIndex + 0.55) * rowHeight_px - value_mv * gain * paperPxPerMv, 0, bottom);
    const minima = low[leadIndex];
    const maxima = high[leadIndex];
    let previous_mv = null;
    context.beginPath();
    for (let index = startIndex; index < stopIndex; index++) {
      const extrema = [minima[index], maxima[index]];
      const isFalling = previous_mv > (minima[index + 1] + maxima[index + 1]) / 2;
      if (isFalling) extrema.reverse();
      if (extrema[0] !== null) {
        const x = toX(envelope.start_s + index * step_s);
        context[previous_mv === null ? "moveTo" : "lineTo"](x, toY(extrema[0]));
        context.lineTo(x, toY(extrema[1]));
      }
      previous_mv = extrema[1];
    }
    context.stroke();
    drawText(context, leads[leadIndex], 6, top + rowIndex * rowHeight_px + 15, COLORS.accent, "left");
  });
}

function listVisibleIndices({ start_s, span_s }, times_s) {
  const startIndex = bisectLeft(times_s, start_s);
  return Array.from({ length: bisectLeft(times_s, start_s + span_s) - startIndex }, (_, offset) => startIndex + offset);
}

/** For a recording without a waveform, draw each beat's RR interval as a stem. */
function drawTachogram(frame, { times_s, labels, rr_ms, getColor }) {
  const { context, width, top, bottom, toX } = frame;
  const toY = (interval_ms) => bottom - Math.min(interval_ms / MAX_TACHOGRAM_MS, 1) * (bottom - top);
  for (const tick_ms of TACHOGRAM_TICKS_MS) {
    context.fillStyle = COLORS.grid;
    context.fillRect(0, Math.round(toY(tick_ms)), width, 1);
    drawText(context, `${tick_ms} ms`, 4, toY(tick_ms) - 3, COLORS.text, "left");
  }
  for (const index of listVisibleIndices(frame, times_s)) {
    context.fillStyle = getColor(labels[index]);
    if (rr_ms[index]) context.fillRect(toX(times_s[index]) - 1, toY(rr_ms[index]), 2, bottom - toY(rr_ms[index]));
  }
}

/** Draw each marker's label and interval if they fit, and otherwise a tick for each one that is not N. */
function drawMarkers(frame, { times_s, labels, rr_ms, getColor }, rowIndex) {
  const { context, width, toX, span_s } = frame;
  const indices = listVisibleIndices(frame, times_s);
  const labelsFit = indices.length < width / MIN_LABEL_SPACING_PX;
  const y = 15 + 14 * rowIndex;
  for (const index of indices) {
    const x = toX(times_s[index]);
    context.fillStyle = getColor(labels[index]);
    if (labelsFit) drawText(context, labels[index], x, y, context.fillStyle);
    else if (labels[index] !== "N") context.fillRect(x, y - 9, 1, 10);
    const interval_px = (rr_ms?.[index] / 1000 / span_s) * width;
    if (labelsFit && interval_px >= MIN_INTERVAL_LABEL_PX) drawText(context, rr_ms[index], x - interval_px / 2, y + 14, COLORS.text);
  }
}

function drawCursor({ context, bottom, toX, cursor_s }) {
  Object.assign(context, { strokeStyle: COLORS.accent, lineWidth: 1 });
  const x = Math.round(toX(cursor_s)) + 0.5;
  context.strokeRect(x - 9, 2.5, 18, 17);
  context.setLineDash([3, 3]);
  context.beginPath();
  context.moveTo(x, 20);
  context.lineTo(x, bottom);
  context.stroke();
}

/** Draw `scene`, whose keys the functions above name. `envelope` is undefined while it loads. */
export function paintTrace(canvas, scene) {
  const { context, width, height } = resetCanvas(canvas);
  const toX = (time_s) => ((time_s - scene.start_s) / scene.span_s) * width;
  const frame = { ...scene, context, width, height, top: TOP_MARGIN_PX, bottom: height - scene.bottomMargin_px, toX };
  drawGrid(frame);
  drawSpans(frame);
  if (scene.envelope) drawLeads(frame);
  else if (scene.leadIndices.length) drawText(context, "Loading…", width / 2, height / 2, COLORS.text);
  else if (scene.markerSets.length) drawTachogram(frame, scene.markerSets[0]);
  scene.markerSets.forEach((markers, index) => {
    drawMarkers(frame, markers, markers.rowIndex ?? index);
  });
  if (scene.cursor_s !== null) drawCursor(frame);
}
