// Arithmetic that the viewers share.

export const clamp = (value, min, max) => Math.max(Math.min(value, max), min);

/** Return the index of the first element of the sorted `times_s` that is at least `time_s`. */
export function bisectLeft(times_s, time_s) {
  let low = 0;
  let high = times_s.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (times_s[middle] < time_s) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Return the index of the element of the sorted `times_s` nearest to `time_s`, or -1 if it is empty. */
export function findNearestIndex(times_s, time_s) {
  const index = Math.min(bisectLeft(times_s, time_s), times_s.length - 1);
  return time_s - times_s[index - 1] < times_s[index] - time_s ? index - 1 : index;
}

/** Return the pointer's position within `element`, with `x` and `y` from 0 to 1. */
export function getPointerPosition(event, element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  return { x: clamp((event.clientX - left) / width, 0, 1), y: clamp((event.clientY - top) / height, 0, 1) };
}

export const toCssPercent = (fraction) => `${100 * fraction}%`;
