// The policy page: the settings of alerts and of the ranking.

import { getResource, sendRequest } from "../api.js";
import { createCheckbox, createField, createNotice, createSelect, h, setChildren } from "../components.js";
import { createActionButton, createForm } from "../forms.js";
import { ALERT_KINDS, formatKind } from "./summaries.js";

const OPTIONAL_KINDS = ALERT_KINDS.filter((kind) => kind !== "needs_help");
const SENSITIVITY_LABELS = { low: "Low", normal: "Normal", high: "High" };

const createNumberField = (label, name, value, limits) =>
  createField(label, { name, value, type: "number", step: "any", min: 0, required: true, ...limits });

async function savePolicy(formData) {
  await sendRequest("PUT", "fleet/policy", {
    disabled_kinds: OPTIONAL_KINDS.filter((kind) => !formData.getAll("enabled").includes(kind)),
    sensitivity: formData.get("sensitivity"),
    min_speed_kmh: Number(formData.get("min_speed_kmh")),
    weights: Object.fromEntries(ALERT_KINDS.map((kind) => [kind, Number(formData.get(kind))])),
    cutoff: Number(formData.get("cutoff")),
  });
  return createNotice("good", "The policy is saved.");
}

export async function renderPolicyPage(page) {
  const policy = await getResource("fleet/policy");
  const content = [
    h("h2", "Alerts"),
    h("fieldset", h("legend", "Enabled, besides “needs help”"), OPTIONAL_KINDS.map((kind) =>
      createCheckbox(formatKind(kind), { name: "enabled", value: kind, checked: !policy.disabled_kinds.includes(kind) }))),
    h("div.fields",
      h("label", "Sensitivity", createSelect({ name: "sensitivity" }, SENSITIVITY_LABELS, policy.sensitivity)),
      createNumberField("Minimum speed (km/h)", "min_speed_kmh", policy.min_speed_kmh)),
    h("p.muted", "Sensitivity and minimum speed apply to later trips only."),
    h("h2", "Ranking"),
    h("p.muted", "An alert earns its points once, and again for each ten minutes that it lasts. Priority is points per hour."),
    h("div.fields", ALERT_KINDS.map((kind) => createNumberField(`Points for ${formatKind(kind)}`, kind, policy.weights[kind], { max: 1000 }))),
    h("div.fields", createNumberField("Cut-off: the priority that needs a talk", "cutoff", policy.cutoff, { min: 0.01 })),
  ];
  const status = h("div");

  async function restoreDefaults() {
    await sendRequest("PUT", "fleet/policy", {});
    await renderPolicyPage(page);
  }

  setChildren(page, h("h1", "Policy"), h("section.narrow-fields", createForm("Save", content, savePolicy, { keepValues: true })),
    h("p", createActionButton("Restore the defaults", status, restoreDefaults, "Replace the policy with the defaults?")), status);
}
