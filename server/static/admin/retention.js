// The retention page: for how long the store keeps medical jobs.

import { getResource, sendRequest } from "../api.js";
import { createField, createNotice, h, setChildren } from "../components.js";
import { formatCount } from "../format.js";
import { createForm } from "../forms.js";

const FIELD_LABELS = { signed_days: "Keep signed cases for (days)", unsigned_days: "Keep unsigned cases for (days)" };

async function savePolicy(formData) {
  const policy = Object.fromEntries([...formData].map(([name, text]) => [name, text ? Number(text) : null]));
  const { expired_jobs: expiredCount } = await sendRequest("PUT", "retention?dry_run=true", policy);
  if (expiredCount && !confirm(`This permanently deletes ${formatCount(expiredCount, "case")} now, with the recordings and reports. Continue?`)) return null;
  await sendRequest("PUT", "retention", policy);
  return createNotice("good", Object.values(policy).some(Boolean) ? "Saved. Older cases are deleted within a minute." : "Saved. No case is deleted.");
}

export async function renderRetentionPage(page) {
  const policy = await getResource("retention");
  const fields = Object.entries(FIELD_LABELS).map(([name, label]) =>
    createField(label, { name, type: "number", min: 1, max: 36500, placeholder: "Forever", value: policy[name] ?? "" }));
  setChildren(page, h("h1", "Retention"), h("section",
    h("p", "A case's time counts from its last result, correction or signature. Deletion is permanent, and is logged."),
    createForm("Save", h("div.fields", fields), savePolicy, { keepValues: true })));
}
