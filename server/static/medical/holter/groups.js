// A Holter's beat groups, each with example beats and a form that relabels it.

import { createBadge, createSelect, createSvgImage, h } from "../../components.js";
import { formatCount } from "../../format.js";
import { createRemoteView } from "../../remote_view.js";
import { BEAT_LABELS } from "./labels.js";

/** Return `{ element, render }`. The examples load when the section is first scrolled into view. */
export function createGroupList({ session, createSeekButton }, showGroup) {
  let wasVisible = false;
  let groupsJson;

  function createGroup(group) {
    const select = createSelect({ ariaLabel: `Label of ${group.name}` }, BEAT_LABELS, group.label);
    const form = session.createForm("Save", select, async () => {
      await session.change("POST", "corrections", { group: group.name, label: select.value });
      element.querySelector(`[aria-label="${select.ariaLabel}"]`).focus({ preventScroll: true });
    });
    select.onchange = () => {
      form.querySelector("button").disabled = select.value === group.label;
    };
    select.onchange();
    return h("div.beat-group",
      h("div.row",
        h("span.grow", h("strong", `${group.label} · ${formatCount(group.beats, "beat")} `), group.mixed && createBadge("warn", "mixed shapes"),
          h("div.caption", `${group.name}, `, group.label !== group.first_label && `was ${group.first_label}, `, "typical at ", createSeekButton(group.typical_s),
            group.label !== "X" && [" · ", session.createButton("Step through", () => showGroup(group.name), "button.link")])),
        form),
      group.mixed && h("p.caption", "These beats match no common shape; step through them before relabelling the group."),
      group.svg && h("figure", createSvgImage(group.svg, `Beats of group ${group.name}`)));
  }

  const view = createRemoteView(() => session.get("groups"), (groups) => h("div.beat-groups", groups.map(createGroup)));
  const element = h("section", { ariaLabel: "Beat groups" }, h("h2", "Beat groups"), view.element);
  const observer = new IntersectionObserver(([entry]) => {
    if (!entry.isIntersecting) return;
    observer.disconnect();
    wasVisible = true;
    view.refresh();
  }, { rootMargin: "200px" });
  observer.observe(element);

  async function render({ groups }) {
    const previousJson = groupsJson;
    groupsJson = JSON.stringify(groups);
    if (wasVisible && groupsJson !== previousJson) await view.refresh();
  }

  return { element, render };
}
