// The people page: enrolment, verification and identification.

import { getResource, uploadFiles } from "./api.js";
import {
  createCheckbox, createField, createNotice, createSection, createSelect, createTable, h, setChildren,
} from "./components.js";
import { formatCount } from "./format.js";
import { createPeopleList } from "./people_list.js";
import { createUploadForm } from "./uploads.js";

const DECISIONS = {
  accept: { severity: "good", label: "Accepted" },
  reject: { severity: "bad", label: "Rejected" },
  retry: { severity: "warn", label: "Record again" },
  match: { severity: "good", label: "Match" },
  unknown: { severity: "bad", label: "Unknown" },
};

export async function renderPeoplePage(page) {
  const list = createPeopleList();

  async function enrollPerson({ mode, ...fields }, files) {
    if (mode) await requireEnrolment(fields.person);
    if (mode === "replace" && !confirm(`Replace the enrolment of ${fields.person}? The stored recordings will be deleted.`)) {
      throw new Error("Nothing was replaced.");
    }
    const enrolment = await uploadFiles("enroll", mode ? { ...fields, [mode]: true } : fields, files);
    await list.refresh();
    return [
      createNotice("good", `${enrolment.person} is enrolled from ${formatCount(enrolment.recordings, "recording")}.`),
      enrolment.left_out.map(({ input, message }) => createNotice("warn", `Skipped ${input}: ${message}`)),
      enrolment.is_first && createNotice("info",
        "Enrolments cannot be decrypted without the server's key: have a recovery copy made with ", h("code", "ecgid keys export"), "."),
    ];
  }

  async function verifyPerson(fields, files) {
    const result = await uploadFiles("verify", fields, files);
    list.refresh(); // a rejection may have locked the name
    const scoreText = result.score !== null && `Score ${result.score.toFixed(3)}, threshold ${result.threshold.toFixed(3)}.`;
    return [createDecisionNotice(result), h("p.muted", scoreText)];
  }

  async function identifyPerson(fields, files) {
    const result = await uploadFiles("identify", fields, files);
    const rows = result.candidates.map(({ person, score }) => [person, score.toFixed(3)]);
    return [createDecisionNotice(result), createTable(["Candidate", "Score"], rows)];
  }

  const enrolmentFields = [
    createNameField(),
    h("label", "If already enrolled", createSelect({ name: "mode" }, { "": "Refuse", add: "Add", replace: "Replace" })),
    createCheckbox("Force (skip the mismatch checks)", { name: "force" }),
  ];
  const identifyHint = h("p.muted", "Searches all enrolled people. This is not a login.");
  await list.refresh();
  setChildren(page, h("h1", "People"),
    h("div.columns",
      createFormCard("Enrol", "Drop recordings, or click to choose", enrolmentFields, enrollPerson),
      createFormCard("Verify", "Drop a new recording, or click to choose", createNameField(), verifyPerson),
      createFormCard("Identify", "Drop a recording, or click to choose", identifyHint, identifyPerson)),
    createSection("Enrolled", list.element));
}

/** Throw unless `person` is enrolled, because the server would enrol a mistyped name as a new person. */
async function requireEnrolment(person) {
  const matches = await getResource("people", { person });
  if (!matches.length) {
    throw new Error(`Nobody is enrolled as '${person}', so nothing was stored. Check the name, or choose “Refuse” for a new person.`);
  }
}

const createNameField = () => createField("Name", { name: "person", required: true, autocomplete: "off" });

const createFormCard = (title, prompt, fields, onSubmit) =>
  createSection(title, createUploadForm(title, prompt, fields, onSubmit));

function createDecisionNotice({ decision, person, message }) {
  const { severity, label } = DECISIONS[decision];
  return createNotice(severity, h("strong", person ? `${label}: ${person}. ` : `${label}. `), message);
}
