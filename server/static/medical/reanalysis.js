// The form that changes a job's analysis.

import { sendRequest } from "../api.js";
import { createHeadSelect, parseHeadChoice } from "./heads.js";

export function createReanalysisForm(session, heads) {
  async function replaceJob(formData) {
    const choice = formData.get("head");
    if (!confirm(`Analyse ${session.job.input} again as “${heads.choices[choice]}”? This result and its corrections will be deleted.`)) return;
    const newJob = await sendRequest("POST", `${session.path}/reanalysis`, parseHeadChoice(choice));
    try {
      await session.deleteJob();
    } catch (error) {
      if (error.isConflict) await sendRequest("DELETE", `jobs/${newJob.id}`);
      throw error;
    }
    location.replace(`#case/${newJob.id}`);
  }

  return session.createForm("Change analysis", createHeadSelect(heads.choices, session.job.head), replaceJob);
}
