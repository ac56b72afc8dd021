// The names and colours of beats and episodes.

export const BEAT_LABELS = {
  N: "N: normal",
  S: "S: supraventricular",
  V: "V: ventricular",
  F: "F: fusion",
  Q: "Q: paced or unclassified",
  X: "X: not a beat",
};
export const BEAT_COLORS = { N: "#5b6675", S: "#1d5fa8", V: "#c81e1e", F: "#7e22ce", Q: "#a16207", X: "#111827" };
export const EPISODE_COLORS = {
  vf: "#7f1d1d",
  vt: "#dc2626",
  pause: "#111827",
  av_block: "#0e7490",
  st_elevation: "#be185d",
  st_depression: "#4338ca",
  af: "#7e22ce",
  flutter: "#b5179e",
  svt: "#1d5fa8",
  brady: "#15803d",
  tachy: "#4d7c0f",
  bigeminy: "#c2410c",
  trigeminy: "#a16207",
};
export const UNUSABLE = { name: "Not analysed", color: "#6b7280" };

/** Return the labels that a correction may give an episode: its kinds, and the types of AV block. */
export function listEpisodeLabels({ kinds, block_types: blockTypes }) {
  const blockEntries = Object.entries(blockTypes).map(([subtype, note]) => [subtype, `${kinds.av_block.name}: ${note.split(/[:.]/)[0]}`]);
  return Object.fromEntries(Object.entries(kinds).flatMap(([kind, { name }]) => [[kind, name], ...(kind === "av_block" ? blockEntries : [])]));
}
