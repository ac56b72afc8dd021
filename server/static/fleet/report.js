// The download of the fleet's report.

import { getResource } from "../api.js";
import { h } from "../components.js";
import { createActionHandler } from "../forms.js";

/** Create a button that downloads the PDF for the driver and days in `getQuery()`. */
export function createReportButton(status, getQuery) {
  async function downloadReport() {
    const href = URL.createObjectURL(await getResource("fleet/report", getQuery()));
    h("a", { href, download: "fleet.pdf" }).click();
    URL.revokeObjectURL(href);
  }

  return h("button", { type: "button", onclick: createActionHandler(status, downloadReport) }, "Report (PDF)");
}
