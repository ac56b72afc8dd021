// The webhooks page.

import { appendQuery, getResource, sendRequest } from "../api.js";
import { createCheckbox, createField, createSection, createTable, h, setChildren } from "../components.js";
import { ALERT_KINDS, formatKind } from "../fleet/summaries.js";
import { createActionButton, createForm } from "../forms.js";
import { createRemoteView } from "../remote_view.js";
import { createSecretNotice } from "./secret.js";

const POLL_INTERVAL_MS = 10000;
const HEADER = ["Name", "Receiver", "Alerts", "Pending", "Abandoned", "Latest error", ""];

export async function renderWebhooksPage(page) {
  const status = h("div");
  const createRow = ({ name, origin, kinds, pending, abandoned, last_error }) => [
    name,
    origin,
    kinds.map(formatKind).join(", ") || "all",
    pending,
    abandoned,
    last_error && h("span.urgent", last_error),
    createActionButton("Remove", status, () => removeWebhook(name), `Remove ${name}, with its pending deliveries?`),
  ];
  const list = createRemoteView(() => getResource("webhooks"),
    (webhooks) => h("div.compact", createTable(HEADER, webhooks.map(createRow), "There are no webhooks.")), () => POLL_INTERVAL_MS);

  async function removeWebhook(name) {
    await sendRequest("DELETE", appendQuery("webhooks", { name }));
    await list.refresh();
  }

  async function addWebhook(formData) {
    const body = { name: formData.get("name"), url: formData.get("url"), kinds: formData.getAll("kinds") };
    const { name, secret } = await sendRequest("POST", "webhooks", body);
    await list.refresh();
    return createSecretNotice(`the signing secret of ${name}`, secret);
  }

  const fields = [
    h("div.fields",
      createField("Name", { name: "name", required: true, autocomplete: "off" }),
      createField("URL", { name: "url", type: "url", required: true, placeholder: "https://", maxLength: 2000 })),
    h("fieldset", h("legend", "Alerts to send (all, if none is selected)"),
      ALERT_KINDS.map((kind) => createCheckbox(formatKind(kind), { name: "kinds", value: kind }))),
  ];
  await list.refresh();
  setChildren(page, h("h1", "Webhooks"),
    h("p.muted", "A webhook gets a signed POST when an alert of a live trip rises or ends. Uploaded trips send none."),
    createSection("New webhook", createForm("Add", fields, addWebhook)),
    h("section", status, list.element));
}
