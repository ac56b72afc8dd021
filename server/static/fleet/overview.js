// The fleet's pages of drivers, trips and days, and the page of one day.

import { createLink, createSection, h, setChildren } from "../components.js";
import { createBreadcrumbs, createFleetHeader } from "./header.js";
import { createDayList, createDriverList, createTripList } from "./lists.js";
import { createReportButton } from "./report.js";
import { DISCLAIMER } from "./summaries.js";

async function renderListPage(page, path, list) {
  const status = h("div");
  const getPeriod = () => ({ since: list.readFilter().since, until: list.readFilter().until });
  await list.refresh();
  setChildren(page, createFleetHeader(path),
    h("div.row", h("p.muted.grow", DISCLAIMER), createReportButton(status, getPeriod)), status,
    h("section", list.element));
}

export const renderDriversPage = (page) => renderListPage(page, "fleet", createDriverList());
export const renderTripsPage = (page) => renderListPage(page, "fleet/trips", createTripList());
export const renderDaysPage = (page) => renderListPage(page, "fleet/days", createDayList());

export async function renderDayPage(page, day) {
  const scope = { since: day, until: day };
  const status = h("div");
  const drivers = createDriverList(scope);
  const trips = createTripList(scope);
  await Promise.all([drivers.refresh(), trips.refresh()]);
  setChildren(page, createBreadcrumbs(createLink("fleet/days", "Days"), day),
    h("div.row", h("p.muted.grow", DISCLAIMER), createReportButton(status, () => scope)), status,
    createSection("Drivers by priority", drivers.element),
    createSection("Trips", trips.element));
}
