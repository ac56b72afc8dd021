// Number and time formatting.

export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;

export const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/** Format seconds as h:mm:ss. */
export function formatElapsed(time_s, decimals = 0) {
  const [seconds, fraction] = (decimals ? time_s : Math.floor(time_s + 1e-3)).toFixed(decimals).split(".");
  const padBase60 = (value) => String(Math.floor(value) % 60).padStart(2, "0");
  return `${Math.floor(seconds / 3600)}:${padBase60(seconds / 60)}:${padBase60(seconds)}${fraction ? `.${fraction}` : ""}`;
}

/** Format a Date in the browser's time zone. The "sv" locale gives YYYY-MM-DD HH:MM:SS. */
export const formatLocalTime = (date) => date.toLocaleString("sv");
