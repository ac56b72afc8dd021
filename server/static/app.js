// The entry point: sign-in and hash routing.

import { getResource, tokenStore } from "./api.js";
import { createField, createLink, createNotice, h, setChildren } from "./components.js";
import { RETRY_INTERVAL_MS } from "./remote_view.js";
import { ModuleLoadError, matchRoute, SECTIONS } from "./routes.js";

const main = document.querySelector("main");
const nav = document.querySelector("nav");
const account = document.querySelector("#account");
let needsReload = false; // a browser does not repeat a failed import in the same document

/** Replace the current page, which ends its polling, with an empty one. */
function openPage() {
  const page = h("div", h("p.muted", "Loading…"));
  setChildren(main, page);
  return page;
}

async function renderRoute() {
  if (!tokenStore.get()) return renderSignInPage();
  const page = openPage();
  try {
    const caller = await getResource("me");
    if (!page.isConnected) return;
    if (needsReload) return location.reload();
    const allowedSections = SECTIONS.filter(({ role }) => [role, "admin"].includes(caller.role));
    const route = matchRoute(location.hash.slice(1) || allowedSections[0]?.path);
    setChildren(nav, allowedSections.map((section) =>
      Object.assign(createLink(section.path, section.title), { ariaCurrent: section === route?.section ? "page" : null })));
    setChildren(account, h("span.muted", `${caller.name} (${caller.role})`), h("button", { onclick: signOut }, "Sign out"));
    if (!allowedSections.length) throw new Error("The device role has no access to these pages.");
    if (!route) throw new Error("There is no page at this address.");
    if (!allowedSections.includes(route.section)) throw new Error(`This page needs the ${route.section.role} role.`);
    document.title = `${route.section.title} · ecgid`;
    main.focus({ preventScroll: true });
    await route.render(page, ...route.parameters);
  } catch (error) {
    needsReload ||= error instanceof ModuleLoadError;
    renderErrorPage(page, error);
  }
}

function renderErrorPage(page, error) {
  const nextStep = error.isTransient ? h("button", { onclick: renderRoute }, "Retry") : createLink("", "Go to the start page");
  setChildren(page, createNotice("bad", error.message), h("p", nextStep));
  if (error.isTransient) setTimeout(() => page.isConnected && renderRoute(), RETRY_INTERVAL_MS);
}

function renderSignInPage(errorMessage) {
  tokenStore.clear();
  setChildren(nav);
  setChildren(account);
  const form = h("form",
    createField("Token", { name: "token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" }),
    h("button.main", "Sign in"));
  form.onsubmit = (event) => {
    event.preventDefault();
    tokenStore.set(form.token.value.trim());
    renderRoute();
  };
  setChildren(openPage(), h("section.narrow", h("h1", "Sign in"),
    h("p.muted", "Your administrator creates a token with ", h("code", "ecgid tokens create"), "."),
    form, errorMessage && createNotice("bad", errorMessage)));
  form.token.focus();
}

function signOut() {
  history.replaceState(null, "", location.pathname); // the next user may have another role
  renderSignInPage();
}

addEventListener("hashchange", renderRoute);
addEventListener("unauthorized", () => renderSignInPage("This token is invalid or revoked."));
// By default, the browser navigates to a file that is dropped outside a drop zone.
for (const eventType of ["dragover", "drop"]) addEventListener(eventType, (event) => event.preventDefault());
renderRoute();
