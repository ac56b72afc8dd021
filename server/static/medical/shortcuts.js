// Single-key shortcuts of a page.

import { h } from "../components.js";

/** Call `handlersByKey[event.key]` for each key that is pressed outside a form field, while `owner` is visible. */
export function addShortcuts(owner, handlersByKey) {
  const controller = new AbortController();
  addEventListener("hashchange", () => controller.abort(), { signal: controller.signal });
  addEventListener("keydown", (event) => {
    const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
    const isIgnored = hasModifier || event.defaultPrevented || event.target.closest("input, select, textarea, .paper-scroll");
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    if (!owner.checkVisibility() || isIgnored || !Object.hasOwn(handlersByKey, key)) return;
    event.preventDefault();
    handlersByKey[key](event);
  }, { signal: controller.signal });
}

/** Create the legend of `shortcuts`, each `[keys, description]`. */
export const createShortcutLegend = (shortcuts) =>
  h("p.caption.shortcuts", shortcuts.map(([keys, description]) => h("span", keys.map((key) => h("kbd", key)), ` ${description}`)));
