// A list with a filter form and pagination, both of which the server applies.

import { createField, h, setChildren } from "./components.js";
import { createRemoteView } from "./remote_view.js";

const PAGE_SIZE = 50;
const FILTER_DEBOUNCE_MS = 150;

export const createSearchField = (placeholder) =>
  createField("Search", { name: "search", type: "search", placeholder, autocomplete: "off" });

export const createPeriodFields = () => Object.entries({ since: "From", until: "To" })
  .map(([name, label]) => createField(label, { name, type: "date", min: "1900-01-01", max: "2999-12-31" }));

/** Return `{ element, update }`. The buttons use aria-disabled, so that the last page keeps the focus. */
function createPager(onStep) {
  const range = h("span.muted.grow");
  const createButton = (text, step) =>
    h("button", { type: "button", onclick: ({ target }) => target.ariaDisabled === "false" && onStep(step) }, text);
  const previousButton = createButton("Previous", -1);
  const nextButton = createButton("Next", 1);
  const element = h("div.row.pager", { hidden: true }, range, previousButton, nextButton);

  function update(offset, total) {
    const [first, last, count] = [offset + 1, Math.min(offset + PAGE_SIZE, total), total].map((value) => value.toLocaleString("en"));
    element.hidden = total <= PAGE_SIZE;
    setChildren(range, `${first}–${last} of ${count}`);
    previousButton.ariaDisabled = String(offset === 0);
    nextButton.ariaDisabled = String(offset + PAGE_SIZE >= total);
  }

  return { element, nextButton, update };
}

function restoreFields(form, values) {
  for (const field of form.elements) {
    if (field.type === "checkbox") field.checked = field.name in values;
    else if (field.name in values) field.value = values[field.name];
  }
}

/**
 * Return `{ element, refresh }`, as `createRemoteView` does, and `readFilter`.
 *
 * `load(query)` gets the values of `fields` with `offset` and `limit`, and returns `{ items, total }`.
 * `render(items, isFiltered)` returns the nodes to show, and `getPollInterval(items)` is optional.
 * The filter and offset are kept in `history.state[name]`, so they survive Back and a reload
 * without putting a person's name in the URL.
 */
export function createPagedList({ name, fields, load, render, getPollInterval }) {
  const form = h("form.inline.filters", { role: "search", onsubmit: (event) => event.preventDefault() }, fields);
  const savedState = history.state?.[name];
  let offset = savedState?.offset ?? 0;
  let debounceTimer;
  if (savedState) restoreFields(form, savedState.filter);
  const readFilter = () => Object.fromEntries(new FormData(form));

  async function loadPage() {
    const filter = readFilter();
    const pageOffset = offset;
    const { items, total } = await load({ ...filter, offset: pageOffset, limit: PAGE_SIZE });
    if (pageOffset > 0 && pageOffset >= total && pageOffset === offset) { // the list has shrunk
      offset = Math.max(Math.ceil(total / PAGE_SIZE) - 1, 0) * PAGE_SIZE;
      return loadPage();
    }
    return { items, total, pageOffset, isFiltered: Object.values(filter).some(Boolean) };
  }

  function renderPage({ items, total, pageOffset, isFiltered }) {
    for (const pager of [topPager, bottomPager]) pager.update(pageOffset, total);
    return render(items, isFiltered);
  }

  function showPage(pageOffset) {
    if (!element.isConnected || !form.checkValidity()) return;
    offset = Math.max(pageOffset, 0);
    history.replaceState({ ...history.state, [name]: { filter: readFilter(), offset } }, "");
    view.refresh();
  }

  const topPager = createPager((step) => showPage(offset + step * PAGE_SIZE));
  const bottomPager = createPager((step) => {
    topPager.nextButton.focus();
    showPage(offset + step * PAGE_SIZE);
  });
  topPager.element.ariaLive = "polite";
  form.oninput = () => {
    clearTimeout(debounceTimer);
    debounceTimer = setTimeout(showPage, FILTER_DEBOUNCE_MS, 0);
  };
  const view = createRemoteView(loadPage, renderPage, getPollInterval && (({ items }) => getPollInterval(items)));
  const element = h("div", form, topPager.element, view.element, bottomPager.element);
  return { element, refresh: view.refresh, readFilter };
}
