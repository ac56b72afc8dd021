// The report's ECG paper, with zoom and calipers.

import { createSelect, createSvgImage, h } from "../components.js";
import { createCalipers } from "./calipers.js";

const MM_PER_S = 25;
const MM_PER_MV = 10;
const ZOOM_LABELS = { 1: "Fit", 2: "Zoom 2×", 3: "Zoom 3×", 5: "Zoom 5×" };

/** Return the ECG paper of a report's `blocks`, which is its first figure. */
export const findPaperFigure = (blocks) => blocks.find((block) => block.kind === "figure");

/** Return `{ element, toggleCalipers }`. `heading` precedes the controls. */
export function createPaperView(figure, label, isCalibrated, heading) {
  const calipers = createCalipers(() => ({ width_s: figure.width_mm / MM_PER_S, height_mv: figure.height_mm / MM_PER_MV, isCalibrated }));
  const image = createSvgImage(figure.svg, label);
  image.style.aspectRatio = figure.width_mm / figure.height_mm;
  const paper = h("div.paper", image, calipers.overlay);
  const zoomSelect = createSelect({ ariaLabel: "Zoom", onchange: () => paper.style.setProperty("--zoom", zoomSelect.value) }, ZOOM_LABELS);
  const element = h("div",
    h("div.row.toolbar", h("div.grow", heading), calipers.controls, zoomSelect),
    h("div.paper-scroll", { tabIndex: 0, role: "group", ariaLabel: `${label}, scrollable` }, paper));
  return { element, toggleCalipers: calipers.toggle };
}
