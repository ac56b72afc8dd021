// The reader's conclusion and signature.

import { getResource, tokenStore } from "../api.js";
import { createNotice, createTimestamp, h, setChildren } from "../components.js";
import { createActionHandler } from "../forms.js";
import { isPending } from "./job_status.js";

const MAX_CONCLUSION_LENGTH = 2000; // the server's limit
const drafts = new Map(); // by token and job, so that a visit to another page loses no text

async function openNextCase() {
  const { jobs } = await getResource("jobs", { reviewed: "false", limit: 50 });
  const nextJob = jobs.find((job) => !isPending(job));
  location.hash = nextJob ? `case/${nextJob.id}` : "worklist";
}

/** Create the section. The text starts as `initialText`, and survives a conflict and a reopening. */
export function createSignOffSection(session, title = "Conclusion", initialText = "") {
  const draftKey = `${tokenStore.get()}/${session.job.id}`;
  const textarea = h("textarea", {
    ariaLabel: title,
    maxLength: MAX_CONCLUSION_LENGTH,
    value: drafts.get(draftKey) ?? initialText,
    oninput: () => drafts.set(draftKey, textarea.value),
  });
  const signature = h("div");
  const nextButton = session.createButton("Next case", openNextCase, "button.main");
  const form = h("form", { ariaLabel: "Sign" }, textarea,
    h("div.row", h("button.main", "Sign"), h("span.caption", "Puts your name and this text on the report.")));
  form.onsubmit = createActionHandler(session.status, async () => {
    await session.change("PUT", "review", { reviewed: true, conclusion: textarea.value.trim() || null });
    drafts.delete(draftKey);
    nextButton.focus();
  });
  const reopenButton = session.createButton("Reopen", async () => {
    const conclusion = session.job.sign_off?.conclusion;
    await session.change("PUT", "review", { reviewed: false });
    if (conclusion && !drafts.has(draftKey)) drafts.set(draftKey, conclusion);
    textarea.value = drafts.get(draftKey) ?? textarea.value;
    textarea.focus();
  });

  session.subscribe(({ reviewed_by: reader, sign_off: signOff }) => {
    form.hidden = Boolean(reader);
    setChildren(signature, reader && [
      h("p.conclusion", signOff?.conclusion),
      createNotice("good", `Signed by ${reader}`, signOff?.signed_at && [" on ", createTimestamp(signOff.signed_at)]),
      h("p.row", nextButton, reopenButton),
    ]);
  });
  return h("section.sign-off", h("h2", title), form, signature);
}
