// The heading and the tabs that the fleet's pages share.

import { createLink, h } from "../components.js";

const TAB_TITLES = {
  fleet: "Drivers",
  "fleet/trips": "Trips",
  "fleet/days": "Days",
  "fleet/forecast": "Forecast",
  "fleet/upload": "Add trips",
};

export const createFleetHeader = (currentPath) => [
  h("h1", "Fleet"),
  h("nav.tabs", { ariaLabel: "Fleet" }, Object.entries(TAB_TITLES).map(([path, title]) =>
    Object.assign(createLink(path, title), { ariaCurrent: path === currentPath ? "page" : null }))),
];

/** Create the heading of a page below the fleet. Each of `parts` is a link or a text. */
export const createBreadcrumbs = (...parts) => h("h1", createLink("fleet", "Fleet"), parts.map((part) => [" / ", part]));
