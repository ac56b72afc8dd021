// SVG charts in a unit square that stretches to the page's width. Their text is HTML, so it never scales.

import { createSvgElement, h } from "../components.js";

const createChart = (selector, title, detail, shapes) => h(selector,
  h("figcaption", title, detail && h("span.muted", ` ${detail}`)),
  createSvgElement("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": title }, shapes));

export const createAxis = (labels) => h("div.axis", labels.map((label) => h("span", label)));

/** Plot `points`, as [x, y] from 0 to 1, with a dashed line at `threshold`. A null y leaves a gap. */
export function createLineChart(title, points, threshold) {
  const commands = points.map(([x, y], index) => {
    if (y === null) return "";
    return index && points[index - 1][1] !== null ? `L${x} ${1 - y}` : `M${x} ${1 - y}h0`;
  });
  return createChart("figure.chart", title, `0 to 1, threshold ${threshold.toFixed(2)}`, [
    createSvgElement("path", { class: "threshold", d: `M0 ${1 - threshold}H1` }),
    createSvgElement("path", { d: commands.join("") }),
  ]);
}

const MIN_SPAN_WIDTH = 0.004;

/** Plot `spans`, as [start, end] from 0 to 1. */
export const createSpanChart = (title, spans, severity) => createChart("figure.chart.lane", title, null, spans.map(([start, end]) =>
  createSvgElement("rect", { class: severity, x: start, width: Math.max(end - start, MIN_SPAN_WIDTH), height: 1 })));

/** Plot one bar for each of `values`. `labels` divide the axis into equal bins. */
export function createBarChart(title, values, labels) {
  const maximum = Math.max(1, ...values);
  const chart = createChart("figure.chart", title, `0 to ${maximum.toFixed(1)}`, values.map((value, index) => {
    const height = value / maximum;
    return createSvgElement("rect", { x: index / values.length, width: 0.85 / values.length, y: 1 - height, height });
  }));
  chart.append(h("div.axis.bins", labels.map((label) => h("span", label))));
  return chart;
}
