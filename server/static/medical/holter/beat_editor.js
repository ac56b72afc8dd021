// The form that relabels the beat at the cursor, or inserts one there.

import { createSelect, h, setChildren } from "../../components.js";
import { BEAT_LABELS } from "./labels.js";

const { X: _, ...INSERTION_LABELS } = BEAT_LABELS;

export function createBeatEditor({ session, clock, cursor, trace }, finderElement) {
  const element = h("div.contents");

  function render() {
    const { time_s, beat } = cursor;
    if (time_s === null) return setChildren(element, h("span.muted.grow", "Click a beat to relabel it, or between beats to insert one."));
    const hadFocus = element.contains(document.activeElement);
    const select = createSelect({ name: "label", ariaLabel: "Label of the beat" }, beat ? BEAT_LABELS : INSERTION_LABELS, beat?.label);
    const form = session.createForm(beat ? "Save label" : "Insert beat", select, async () => {
      await session.change("POST", "corrections", { action: beat ? "relabel" : "insert", time_s, label: select.value });
      trace.focus();
    });
    select.onchange = () => {
      form.querySelector("button").disabled = select.value === beat?.label;
    };
    select.onchange();
    setChildren(element,
      h("span.grow", { ariaLive: "polite" }, h("strong", beat ? `${beat.label} beat` : "No beat"),
        h("div.caption", clock.format(time_s, 2), beat?.rr_ms && ` · RR ${beat.rr_ms} ms`)),
      form);
    if (hadFocus) trace.focus();
  }

  cursor.addEventListener("change", render);
  render();
  return h("div.editor", element, finderElement);
}
