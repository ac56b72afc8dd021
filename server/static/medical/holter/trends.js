// The timeline's panels and lanes for a Holter: heart rate, episodes, ST level and QTc.

import { EPISODE_COLORS, UNUSABLE } from "./labels.js";

const LEAD_COLORS = ["#1d5fa8", "#b45309", "#15803d"]; // one panel for each three leads

const getMaximum = (values, initial) => values.reduce((maximum, value) => Math.max(maximum, value ?? initial), initial);

function buildRatePanel({ times_s, min_bpm, mean_bpm, max_bpm }) {
  const step_bpm = getMaximum(max_bpm, 0) > 200 ? 100 : 50;
  return {
    title: "Heart rate (bpm)",
    ticks: Array.from({ length: Math.ceil(getMaximum(max_bpm, 150) / step_bpm) + 1 }, (_, index) => index * step_bpm),
    isTall: true,
    series: [{ name: "Mean", color: "#1b2430", times_s, values: mean_bpm, low: min_bpm, high: max_bpm }],
  };
}

function buildStPanels({ leads, times_s, low_mv, high_mv }) {
  const limit_mv = Math.ceil(10 * getMaximum([...low_mv.flat(), ...high_mv.flat()].map(Math.abs), 0.2)) / 10;
  const series = leads.map((name, index) => ({ name, times_s, low: low_mv[index], high: high_mv[index], color: LEAD_COLORS[index % LEAD_COLORS.length] }));
  const seriesByPanel = Object.groupBy(series, (_, index) => Math.floor(index / LEAD_COLORS.length));
  return Object.values(seriesByPanel).map((members) => ({ title: "ST level (mV)", ticks: [-limit_mv, 0, limit_mv], decimals: 2, series: members }));
}

function buildQtcPanel({ times_s, qtc_ms }) {
  const minimum_ms = 50 * Math.floor(Math.min(350, ...qtc_ms.filter(Boolean)) / 50);
  const maximum_ms = 50 * Math.ceil(getMaximum(qtc_ms, 550) / 50);
  return { title: "QTc (ms)", ticks: [minimum_ms, 450, maximum_ms], series: [{ name: "Fridericia", color: "#7e22ce", times_s, values: qtc_ms }] };
}

export const buildPanels = (overview) => [
  buildRatePanel(overview.heart_rate),
  ...(overview.st_trend ? buildStPanels(overview.st_trend) : []),
  ...(overview.qtc_trend ? [buildQtcPanel(overview.qtc_trend)] : []),
];

export function buildLanes({ episodes, kinds, unusable }) {
  const episodesByKind = Object.groupBy(episodes, ({ kind }) => kind);
  const lanes = Object.entries(kinds).map(([kind, { short_name: name }]) => ({ name, color: EPISODE_COLORS[kind], spans: episodesByKind[kind] }));
  return [...lanes, { ...UNUSABLE, spans: unusable }].filter(({ spans }) => spans?.length);
}
