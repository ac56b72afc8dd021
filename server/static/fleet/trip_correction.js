// The form that corrects a trip's driver or start, or deletes the trip.

import { sendRequest } from "../api.js";
import { createField, createNotice, h } from "../components.js";
import { createActionButton, createForm } from "../forms.js";

/** `onCorrect` and `onDelete` are called after the change is stored. */
export function createTripCorrection(id, { onCorrect, onDelete }) {
  const path = `fleet/trips/${id}`;
  const status = h("div");

  async function correctTrip(formData) {
    const changes = Object.fromEntries([...formData].filter(([, value]) => value.trim()));
    if (!Object.keys(changes).length) throw new Error("Enter the correct driver or start.");
    await sendRequest("PATCH", path, changes);
    await onCorrect();
    return createNotice("good", "The trip is corrected.");
  }

  async function deleteTrip() {
    await sendRequest("DELETE", path);
    onDelete();
  }

  const fields = [
    createField("Correct driver", { name: "driver", autocomplete: "off" }),
    createField("Correct start", { name: "clock", type: "datetime-local" }),
  ];
  return h("section", h("details", h("summary", "Correct or delete this trip"),
    h("p.muted", "The store has no signal, so a correction does not change the scores."),
    createForm("Correct", fields, correctTrip, { isInline: true }),
    createActionButton("Delete this trip", status, deleteTrip, `Permanently delete trip ${id}?`), status));
}
