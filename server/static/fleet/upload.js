// The page that scores and stores trips.

import { uploadFiles } from "../api.js";
import { createField, createNotice, h, setChildren } from "../components.js";
import { createUploadForm, uploadEachRecording } from "../uploads.js";
import { createFleetHeader } from "./header.js";
import { createAlertBadge, createTripLink } from "./summaries.js";

const IMPORT_OUTCOMES = {
  imported: { severity: "good", text: "is stored" },
  duplicate: { severity: "info", text: "was stored already" },
  expired: { severity: "warn", text: "is older than the retention period, and was not stored" },
  deleted: { severity: "warn", text: "was deleted earlier, and was not stored" },
};

async function addTrip(fields, files) {
  const { stored, alerts } = await uploadFiles("drive/score", { ...fields, save: true }, files);
  const { severity, text } = IMPORT_OUTCOMES[stored.outcome];
  const kinds = new Set(alerts.map(({ kind }) => kind));
  return createNotice(kinds.has("needs_help") ? "bad" : severity, `${files[0].name} ${text}. `,
    stored.trip && createTripLink({ id: stored.trip }), [...kinds].map((kind) => [" ", createAlertBadge(kind)]));
}

function addTrips(fields, files) {
  const singleRecordingError = (fields.clock || fields.vehicle.name) && "A start and vehicle data apply to one trip";
  return uploadEachRecording(files, singleRecordingError, (recordingFiles) => addTrip(fields, recordingFiles));
}

export function renderTripUploadPage(page) {
  const fields = [
    createField("Driver", { name: "driver", autocomplete: "off" }),
    createField("Start (optional)", { name: "clock", type: "datetime-local" }),
    createField("Vehicle data (optional)", { name: "vehicle", type: "file" }),
    createField("Resting baseline (optional)", { name: "baseline", type: "file" }),
  ];
  setChildren(page, createFleetHeader("fleet/upload"),
    h("section", createUploadForm("Score", "Drop one driver's recordings, or click to choose", fields, addTrips)));
}
