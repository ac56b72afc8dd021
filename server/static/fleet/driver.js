// The driver page: the forecast, trends and trips.

import { appendQuery, getResource, sendRequest } from "../api.js";
import { createNotice, createSection, createTable, h, setChildren } from "../components.js";
import { formatCount } from "../format.js";
import { createActionButton } from "../forms.js";
import { createBarChart } from "./charts.js";
import { createShiftForecast } from "./forecast.js";
import { createBreadcrumbs } from "./header.js";
import { createTripList } from "./lists.js";
import { createReportButton } from "./report.js";
import { createTotalsCells, DISCLAIMER, TOTALS_HEADER } from "./summaries.js";

const MAX_WEEK_COUNT = 8;

function renderTrends({ weeks, hours_of_day }) {
  const rows = weeks.slice(-MAX_WEEK_COUNT).toReversed().map((week) => [h("time", week.monday), week.trips, ...createTotalsCells(week)]);
  const hourlyRates = hours_of_day.map((hour) => hour.alerts_per_hour);
  return [
    h("div.compact", createTable(["Week from", "Trips", ...TOTALS_HEADER], rows)),
    hourlyRates.some((rate) => rate !== null) &&
      createBarChart("Alerts per hour, by hour of day", hourlyRates, ["00:00", "06:00", "12:00", "18:00"]),
  ];
}

export async function renderDriverPage(page, driver) {
  const status = h("div");
  const trips = createTripList({ driver });
  const forecast = createShiftForecast(driver);
  const [trends] = await Promise.all([getResource("fleet/trends", { driver }), trips.refresh(), forecast.refresh()]);
  const forecastSection = createSection("Forecast", forecast.element);
  if (!trends.weeks.length) {
    return setChildren(page, createBreadcrumbs(driver), createNotice("info", `The fleet has no trips of ${driver}.`), forecastSection);
  }

  async function eraseDriver() {
    const { trips: tripCount } = await sendRequest("DELETE", appendQuery("fleet/drivers", { driver }));
    setChildren(page, createBreadcrumbs(driver), createNotice("good", `Erased ${driver}, with ${formatCount(tripCount, "trip")}.`));
  }

  const erasureStatus = h("div");
  setChildren(page, createBreadcrumbs(driver),
    h("div.row", h("p.muted.grow", DISCLAIMER), createReportButton(status, () => ({ driver }))), status,
    createSection("Trends", renderTrends(trends)),
    forecastSection,
    createSection("Trips", trips.element),
    h("p", createActionButton("Erase this driver", erasureStatus, eraseDriver,
      `Permanently erase all trips, the baseline and the enrolment of ${driver}?`)), erasureStatus);
}
