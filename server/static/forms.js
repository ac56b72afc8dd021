// Forms and buttons that call the server, and show the outcome.

import { createNotice, h, setChildren } from "./components.js";

/** Focus `control` or, if its action has removed it, the `section` that contained it. */
function restoreFocus(control, section) {
  const target = control.isConnected ? control : section && Object.assign(section, { tabIndex: -1 });
  target?.focus({ preventScroll: true });
}

/** Create an event handler that disables its control during `action` and shows errors in `status`. */
export const createActionHandler = (status, action) => async (event) => {
  event.preventDefault();
  const control = event.submitter ?? event.currentTarget;
  const section = control.closest("section");
  control.disabled = true;
  setChildren(status);
  try {
    await action(event);
  } catch (error) {
    setChildren(status, createNotice(error.status === 422 ? "warn" : "bad", error.message));
    status.scrollIntoView({ block: "nearest" });
  } finally {
    control.disabled = false;
    if (document.activeElement === document.body) restoreFocus(control, section);
  }
};

/** Create a button that looks like a link. It calls `action` unless the user declines `confirmation`. */
export const createActionButton = (text, status, action, confirmation) => h("button.link", {
  type: "button",
  onclick: createActionHandler(status, () => (!confirmation || confirm(confirmation)) && action()),
}, text);

/**
 * Create a form. `onSubmit(formData)` returns the nodes to show, which the next edit removes.
 * After a success the fields reset, unless `keepValues` is set.
 */
export function createForm(submitLabel, content, onSubmit, { keepValues = false, isInline = false } = {}) {
  const status = h("div", { ariaLive: "polite" });
  const form = h(isInline ? "form.inline" : "form", { ariaLabel: submitLabel },
    content, h(isInline ? "button" : "button.main", submitLabel), status);
  form.oninput = () => setChildren(status);
  form.onsubmit = createActionHandler(status, async () => {
    setChildren(status, await onSubmit(new FormData(form)));
    if (!keepValues) form.reset();
  });
  return form;
}
