// One open case. Each change names the revision on screen, so nobody signs or edits what they have not seen.

import { appendQuery, getResource, sendRequest } from "../api.js";
import { createNotice, h, setChildren } from "../components.js";
import { createActionHandler } from "../forms.js";

const SAVING_NOTICE_DELAY_MS = 500;
const CONFLICT_MESSAGE = "Nothing was saved, because this case was changed elsewhere after you opened it. "
  + "It now shows the current state: check the findings and corrections, then try again.";

export class CaseSession {
  job = null;
  status = h("div.case-status", { title: "Click to dismiss", onclick: () => this.status.replaceChildren() }); // shows the error of any action
  #renderedRevision = null;
  #renderers = [];
  #isSaving = false;

  constructor(jobId) {
    this.path = `jobs/${jobId}`;
  }

  get = (part, query) => getResource(`${this.path}/${part}`, query);

  /** Call `render(job)` now, and after each reload. */
  subscribe(render) {
    this.#renderers.push(render);
    return render(this.job);
  }

  async reload() {
    const job = await getResource(this.path);
    this.job = job;
    await Promise.all(this.#renderers.map((render) => render(job)));
    this.#renderedRevision = job.revision;
  }

  /** Send a change to `part` of the job, and show the new state. */
  async change(method, part, body) {
    if (this.#isSaving) throw new Error("The previous change is still being saved; repeat this one in a moment.");
    this.#isSaving = true;
    const notice = createNotice("info", "Saving…");
    const timer = setTimeout(() => setChildren(this.status, notice), SAVING_NOTICE_DELAY_MS);
    try {
      await this.#sendChange(method, `${this.path}/${part}`, body);
      await this.reload();
    } finally {
      this.#isSaving = false;
      clearTimeout(timer);
      notice.remove();
    }
  }

  deleteJob = () => this.#sendChange("DELETE", this.path);

  createButton = (text, action, selector = "button") => h(selector, { type: "button", onclick: createActionHandler(this.status, action) }, text);

  /** Create a one-line form that calls `onSubmit(formData)` only when it is submitted. */
  createForm(submitLabel, content, onSubmit) {
    const form = h("form.inline.editing", { ariaLabel: submitLabel }, content, h("button", submitLabel));
    form.onsubmit = createActionHandler(this.status, () => onSubmit(new FormData(form)));
    return form;
  }

  async #sendChange(method, path, body) {
    try {
      await sendRequest(method, appendQuery(path, { revision: this.#renderedRevision }), body);
    } catch (error) {
      if (error.status !== 409) throw error;
      await this.reload();
      throw Object.assign(new Error(CONFLICT_MESSAGE), { isConflict: true });
    }
  }
}
