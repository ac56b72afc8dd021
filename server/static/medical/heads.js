// The analyses that the server offers, and the select that chooses one.

import { getResource, getStaticResource } from "../api.js";
import { createSelect, h } from "../components.js";

/** Return `{ titles, choices }`: each head's title by name, and the options of the select. */
export async function loadHeads() {
  const [titles, models] = await Promise.all([getStaticResource("heads.json"), getResource("medical/models")]);
  const { predict: customTitle, ...builtInTitles } = titles;
  const customChoices = Object.fromEntries(models.map((model) => [`predict/${model}`, `${customTitle}: ${model}`]));
  return { titles, choices: { ...builtInTitles, ...customChoices } };
}

export const createHeadSelect = (choices, selectedValue) => h("label", "Analysis", createSelect({ name: "head" }, choices, selectedValue));

/** Convert a value of the select to the API's `head` and `model` fields. */
export function parseHeadChoice(value) {
  const [head, model] = value.split("/");
  return { head, model };
}
