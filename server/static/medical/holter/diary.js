// The patient's diary: each symptom with the rhythm at its time.

import { createField, h, setChildren } from "../../components.js";

/** Return `{ element, render }`. */
export function createDiary({ session, clock, cursor, createSeekButton }) {
  let events = [];
  const list = h("div");
  const saveEvents = (newEvents) => session.change("PUT", "diary", { entries: newEvents.map(({ time_s, symptom }) => ({ time: time_s, symptom })) });
  const label = h("span", "Symptom at the cursor");
  const form = session.createForm("Add entry", createField(label, { name: "symptom", required: true, autocomplete: "off" }), async (formData) => {
    if (cursor.time_s === null) throw new Error("Click the trace at the symptom's time, or enter that time in “Go to”.");
    await saveEvents([...events, { time_s: cursor.time_s, symptom: formData.get("symptom") }]);
    form.reset();
  });
  cursor.addEventListener("change", () => setChildren(label, `Symptom at ${clock.format(cursor.time_s)}`));

  function render({ diary }) {
    events = diary;
    const createItem = (event) => h("li",
      h("span.grow", createSeekButton(event.time_s), " ", h("strong", event.symptom), h("div.caption", event.rhythm)),
      session.createButton("Remove", () => saveEvents(events.filter((other) => other !== event)), "button.editing"));
    setChildren(list, events.length ? h("ul.entries", events.map(createItem)) : h("p.muted", "No entries."));
  }

  return { element: h("section", h("h2", "Diary"), list, form), render };
}
