// Steps through the beats of one label or group, over the whole recording.

import { createNotice, h, setChildren } from "../../components.js";
import { createActionHandler } from "../../forms.js";

const ECTOPIC_LABELS = ["V", "S", "F", "Q"];
const MIN_STEP_S = 0.001;

/** Return `{ element, render, findNext, showGroup }`. */
export function createBeatFinder({ session, cursor, trace, showTime }) {
  const select = h("select", { ariaLabel: "Beats to step through" });

  async function showFirstAfter(start_s) {
    const { times_s: [time_s] } = await session.get("beats", { start_s, only: select.value, limit: 1 });
    if (time_s !== undefined) return showTime(time_s);
    setChildren(session.status, createNotice("info", `No later beat among: ${select.selectedOptions[0].text}.`));
  }

  const findNext = () => showFirstAfter(cursor.time_s !== null && trace.isVisible(cursor.time_s) ? cursor.time_s + MIN_STEP_S : trace.start_s);
  const button = h("button", { type: "button", onclick: createActionHandler(session.status, findNext) }, "Find next ›");

  async function showGroup(name) {
    select.value = name;
    await showFirstAfter(0);
    button.focus({ preventScroll: true });
  }

  function render({ groups }) {
    const currentValue = select.value;
    const createOption = (value, text) => h("option", { value, selected: value === currentValue }, text);
    setChildren(select, ECTOPIC_LABELS.map((label) => createOption(label, `${label} beats`)),
      groups.map(({ name, label, mixed }) => createOption(name, `${name} (${label}${mixed ? ", mixed" : ""})`)));
  }

  return { element: h("span.button-group.beat-finder", select, button), render, findNext: () => button.click(), showGroup };
}
