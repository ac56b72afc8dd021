// The worklist page: the form that adds jobs, and the jobs sorted by urgency.

import { getResource, replaceFieldNames, uploadFiles } from "../api.js";
import { createField, createLink, createNotice, createSelect, createTable, createTimestamp, h, setChildren } from "../components.js";
import { createPagedList, createSearchField } from "../paged_list.js";
import { createUploadForm, uploadEachRecording } from "../uploads.js";
import { createHeadSelect, loadHeads, parseHeadChoice } from "./heads.js";
import { createStatusBadge, formatRecordedTime, isPending, URGENCY_SEVERITIES } from "./job_status.js";

const BUSY_POLL_INTERVAL_MS = 1500;
const IDLE_POLL_INTERVAL_MS = 15000;
const PATIENT_FIELDS = ["patient_id", "age", "sex", "clock"];
const COLUMNS = ["Urgency", "Patient", "Recording", "Finding", "Added", "Signed by"];

function createJobRow(job, headTitles) {
  const finding = job.sign_off?.conclusion?.replaceAll("\n", " · ") ?? (job.error ? replaceFieldNames(job.error.message) : job.summary[0]);
  return [
    createStatusBadge(job),
    job.patient_id && h("strong", job.patient_id),
    [createLink(`case/${job.id}`, job.input), h("div.caption", [headTitles[job.head], formatRecordedTime(job)].filter(Boolean).join(", "))],
    h("span.finding", finding),
    createTimestamp(job.created_at),
    job.reviewed_by,
  ];
}

function createJobList(headTitles) {
  const createFilter = (label, name, options) => h("label", label, createSelect({ name }, options));
  const urgencies = Object.fromEntries(Object.keys(URGENCY_SEVERITIES).map((urgency) => [urgency, urgency]));
  return createPagedList({
    name: "worklist",
    fields: [
      createSearchField("Patient, file, finding or reader"),
      createFilter("Status", "reviewed", { "": "All", false: "Unsigned", true: "Signed" }),
      createFilter("Urgency", "urgency", { "": "All", ...urgencies }),
      createFilter("Type", "head", { "": "All", ...headTitles }),
      createFilter("Order", "order", { "": "Most urgent", newest: "Newest" }),
    ],
    load: async (query) => {
      const { jobs, total } = await getResource("jobs", query);
      return { items: jobs, total };
    },
    render: (jobs, isFiltered) => createTable(COLUMNS, jobs.map((job) => createJobRow(job, headTitles)),
      isFiltered ? "No recording matches." : "There are no recordings yet."),
    getPollInterval: (jobs) => (jobs.some(isPending) ? BUSY_POLL_INTERVAL_MS : IDLE_POLL_INTERVAL_MS),
  });
}

export async function renderWorklistPage(page) {
  const heads = await loadHeads();
  const list = createJobList(heads.titles);

  async function addJobs(fields, files) {
    const singleRecordingError = PATIENT_FIELDS.some((name) => fields[name]) && "Patient details apply to one recording";
    const notices = await uploadEachRecording(files, singleRecordingError, async (recordingFiles) => {
      const job = await uploadFiles("jobs", { ...fields, ...parseHeadChoice(fields.head), explain: true }, recordingFiles);
      return createNotice("good", "Added ", createLink(`case/${job.id}`, job.input), `. Analysis: ${heads.titles[job.head]}.`);
    });
    await list.refresh();
    return notices;
  }

  const fields = [
    createHeadSelect({ "": "Automatic", ...heads.choices }),
    createField("Patient", { name: "patient_id", placeholder: "From file", autocomplete: "off" }),
    createField("Age", { name: "age", type: "number", min: 0, max: 130, placeholder: "From file" }),
    h("label", "Sex", createSelect({ name: "sex" }, { "": "From file", female: "Female", male: "Male" })),
    createField("Holter start", { name: "clock", placeholder: "From file", title: "Such as 08:30 or 2026-03-31 08:30", autocomplete: "off" }),
  ];
  await list.refresh();
  setChildren(page, h("h1", "Worklist"),
    h("section.upload", createUploadForm("Analyse", "Drop recordings here, or click to choose", fields, addJobs)),
    h("section.worklist", list.element));
}
