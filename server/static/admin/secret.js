// The notice for a secret that the server returns only once.

import { createNotice, h } from "../components.js";

export function createSecretNotice(description, secret) {
  async function copySecret({ target }) {
    await navigator.clipboard.writeText(secret);
    target.textContent = "Copied";
  }

  return createNotice("good", `Copy ${description} now; it cannot be shown again: `, h("code", secret), " ",
    isSecureContext && h("button", { type: "button", onclick: copySecret }, "Copy"));
}
