// The tokens page.

import { appendQuery, getPage, getResource, sendRequest } from "../api.js";
import {
  createBadge, createField, createNotice, createSection, createSelect, createTable, createTimestamp, h, setChildren,
} from "../components.js";
import { createActionButton, createForm } from "../forms.js";
import { createPagedList, createSearchField } from "../paged_list.js";
import { createSecretNotice } from "./secret.js";

const ROLE_LABELS = { device: "Device", operator: "Operator", clinician: "Clinician", admin: "Administrator" };
const STATE_LABELS = { "": "Any", active: "Active", suspended: "Suspended", revoked: "Revoked" };
const STATE_SEVERITIES = { active: "good", suspended: "warn", revoked: "plain" };
const ROLE_HINT = "A device verifies and streams. An operator manages people and the fleet. A clinician reads ECGs. "
  + "An administrator may do everything.";
const SUSPENSION_HINT = "A restore suspends the tokens that may have been revoked since the backup. "
  + "Activate those that are still in use, and revoke the others.";

function getState({ revoked_at, suspended_at }) {
  if (revoked_at) return "revoked";
  return suspended_at ? "suspended" : "active";
}

export async function renderTokensPage(page) {
  const status = h("div");
  const caller = await getResource("me");

  function createRow({ name, role, created_at, ...timestamps }) {
    const state = getState(timestamps);
    const isCaller = name === caller.name;
    const confirmation = `Permanently revoke ${name}?${isCaller ? " This is your own token, so you will be signed out." : ""}`;
    return [
      [name, isCaller && h("span.muted", " (you)")],
      ROLE_LABELS[role],
      createTimestamp(created_at),
      createBadge(STATE_SEVERITIES[state], state),
      state !== "revoked" && h("div.row",
        createActionButton("Revoke", status, () => updateToken("DELETE", "tokens", name), confirmation),
        state === "suspended" && createActionButton("Activate", status, () => updateToken("POST", "tokens/activate", name))),
    ];
  }

  const list = createPagedList({
    name: "tokens",
    fields: [createSearchField("Name or role"), h("label", "State", createSelect({ name: "state" }, STATE_LABELS))],
    load: (query) => getPage("tokens", query),
    render: (tokens) => [
      tokens.some((token) => getState(token) === "suspended") && createNotice("warn", SUSPENSION_HINT),
      h("div.compact", createTable(["Name", "Role", "Created", "State", ""], tokens.map(createRow), "No token matches.")),
    ],
  });

  async function updateToken(method, path, name) {
    await sendRequest(method, appendQuery(path, { name }));
    await list.refresh();
  }

  async function createToken(formData) {
    const { name, secret } = await sendRequest("POST", "tokens", Object.fromEntries(formData));
    await list.refresh();
    return createSecretNotice(`the token of ${name}`, secret);
  }

  const fields = [
    h("div.fields",
      createField("Name", { name: "name", required: true, autocomplete: "off" }),
      h("label", "Role", createSelect({ name: "role" }, ROLE_LABELS))),
    h("p.muted", ROLE_HINT),
  ];
  await list.refresh();
  setChildren(page, h("h1", "Tokens"), createSection("New token", createForm("Create", fields, createToken)),
    h("section", status, list.element));
}
