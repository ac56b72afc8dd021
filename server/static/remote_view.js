// A view of server data that refreshes itself, and retries after a transient failure.

import { createNotice, h, setChildren } from "./components.js";

export const RETRY_INTERVAL_MS = 3000;
const SLOW_RESPONSE_MS = 10000;

/**
 * Return `{ element, refresh }`. `refresh` shows `render(await load())`, and never rejects.
 * With `getPollInterval(data)`, in ms, it repeats while `element` is in the document.
 */
export function createRemoteView(load, render, getPollInterval) {
  const status = h("div");
  const content = h("div");
  const element = h("div", status, content);
  let timer;
  let latestRequestId = 0;
  let renderedJson;

  function scheduleRefresh(delay_ms) {
    timer = setTimeout(() => element.isConnected && refresh(), delay_ms);
  }

  function renderIfChanged(data) {
    const json = JSON.stringify(data);
    if (json === renderedJson) return;
    renderedJson = json;
    const focusedHref = content.contains(document.activeElement) && document.activeElement.href;
    setChildren(content, render(data));
    [...content.querySelectorAll("a")].find((link) => link.href === focusedHref)?.focus({ preventScroll: true });
  }

  function showError(...text) {
    setChildren(status, createNotice("bad", renderedJson && "This list is out of date. ", text));
  }

  async function refresh() {
    clearTimeout(timer);
    const requestId = ++latestRequestId;
    // A dropped network leaves a request pending for minutes, during which the view would look current.
    const slowResponseTimer = setTimeout(() => requestId === latestRequestId && showError("The server is not responding."), SLOW_RESPONSE_MS);
    try {
      const data = await load();
      if (requestId !== latestRequestId) return;
      setChildren(status);
      renderIfChanged(data);
      if (getPollInterval) scheduleRefresh(getPollInterval(data));
    } catch (error) {
      if (requestId !== latestRequestId) return;
      showError(error.message, error.isTransient && " Retrying…");
      if (error.isTransient) scheduleRefresh(RETRY_INTERVAL_MS);
    } finally {
      clearTimeout(slowResponseTimer);
    }
  }

  return { element, refresh };
}
