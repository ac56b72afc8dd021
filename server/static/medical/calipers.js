// Calipers: two handles over an ECG, which measure a duration and an amplitude.

import { h, setChildren } from "../components.js";
import { clamp, getPointerPosition, toCssPercent } from "./geometry.js";

const STEP_S = 0.004;
const STEP_MV = 0.01;
const LARGE_STEP_FACTOR = 10;
const INITIAL_SPAN_S = 0.4;
const MIN_RR_S = 0.15; // a shorter span gets no rate and no repeated marks
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

/**
 * Return `{ overlay, controls, toggle, update }`. `overlay` must cover the ECG.
 * `getScale()` returns its extent as `{ width_s, height_mv, isCalibrated }`; call `update` when that changes.
 */
export function createCalipers(getScale) {
  let points = null; // two of `{ x, y }`, from 0 to 1
  let draggedIndex = null;
  const handles = ["First", "Second"].map((name) => h("button.caliper-handle", { type: "button", ariaLabel: `${name} caliper point` }));
  const legs = [h("div.caliper-leg"), h("div.caliper-leg")];
  const box = h("div.caliper-box");
  const repeats = h("div.caliper-repeats");
  const overlay = h("div.calipers", { hidden: true }, repeats, legs, box, handles);
  const readout = h("output.caliper-readout", { ariaLabel: "Caliper measurement" });
  const button = h("button", { type: "button", ariaPressed: "false", onclick: toggle }, "Calipers");

  function toggle() {
    overlay.hidden = !overlay.hidden;
    button.ariaPressed = String(!overlay.hidden);
    points ??= [{ x: 0.15, y: 0.2 }, { x: 0.15 + INITIAL_SPAN_S / getScale().width_s, y: 0.2 }];
    update();
    if (!overlay.hidden) handles[0].focus();
  }

  function update() {
    if (overlay.hidden) return setChildren(readout);
    const { width_s, height_mv, isCalibrated } = getScale();
    const [first, second] = points;
    const [left, top] = [Math.min(first.x, second.x), Math.min(first.y, second.y)].map(toCssPercent);
    const width = Math.abs(second.x - first.x);
    const height = Math.abs(second.y - first.y);
    const duration_s = width * width_s;
    points.forEach(({ x, y }, index) => {
      Object.assign(handles[index].style, { left: toCssPercent(x), top: toCssPercent(y) });
      legs[index].style.left = toCssPercent(x);
    });
    Object.assign(box.style, { left, top, width: toCssPercent(width), height: toCssPercent(height) });
    repeats.hidden = duration_s < MIN_RR_S;
    Object.assign(repeats.style, {
      backgroundSize: `${toCssPercent(width)} 100%`,
      backgroundPositionX: `${first.x * overlay.clientWidth}px`,
      top: toCssPercent(first.y),
    });
    setChildren(readout, [
      `${Math.round(1000 * duration_s)} ms`,
      duration_s >= MIN_RR_S && `${Math.round(60 / duration_s)} bpm`,
      isCalibrated && `${(height * height_mv).toFixed(2)} mV`,
    ].filter(Boolean).join(" · "));
  }

  overlay.onpointerdown = (event) => {
    draggedIndex = handles.indexOf(event.target);
    if (draggedIndex < 0) {
      points = [getPointerPosition(event, overlay), getPointerPosition(event, overlay)];
      draggedIndex = 1;
    }
    event.preventDefault();
    overlay.setPointerCapture(event.pointerId);
    handles[draggedIndex].focus({ preventScroll: true });
    update();
  };
  overlay.onpointermove = (event) => {
    if (draggedIndex === null) return;
    points[draggedIndex] = getPointerPosition(event, overlay);
    update();
  };
  overlay.onlostpointercapture = () => {
    draggedIndex = null;
  };
  overlay.onkeydown = (event) => {
    if (event.key === "Escape") {
      toggle();
      button.focus();
    }
    if (!DIRECTIONS[event.key]) return;
    event.preventDefault();
    const [stepsX, stepsY] = DIRECTIONS[event.key].map((direction) => direction * (event.shiftKey ? LARGE_STEP_FACTOR : 1));
    const { width_s, height_mv } = getScale();
    const point = points[handles.indexOf(event.target)];
    point.x = clamp(point.x + (stepsX * STEP_S) / width_s, 0, 1);
    point.y = clamp(point.y + (stepsY * STEP_MV) / height_mv, 0, 1);
    update();
    event.target.scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  new ResizeObserver(update).observe(overlay);
  return { overlay, controls: [readout, button], toggle, update };
}
