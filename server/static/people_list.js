// The searchable list of enrolled people, with deletion and unlocking.

import { appendQuery, getPage, getResource, sendRequest } from "./api.js";
import { createBadge, createCheckbox, createNotice, createTable, createTimestamp, h, setChildren } from "./components.js";
import { formatCount } from "./format.js";
import { createActionButton } from "./forms.js";
import { createPagedList, createSearchField } from "./paged_list.js";

/** Return `{ element, refresh }`, as `createRemoteView` does. */
export function createPeopleList() {
  const status = h("div");

  function renderPeople(people, isFiltered) {
    const rows = people.map(({ person, enrolled_at, recordings, locked_until }) => [
      [person, " ", locked_until && createBadge("bad", "locked")],
      createTimestamp(enrolled_at),
      recordings,
      h("div.row",
        createActionButton("Delete", status, () => deletePerson(person), `Permanently delete the enrolment of ${person}?`),
        locked_until && createActionButton("Unlock", status, () => unlockPerson(person))),
    ]);
    return h("div.compact",
      createTable(["Name", "Enrolled", "Recordings", ""], rows, isFiltered ? "Nobody matches." : "Nobody is enrolled yet."));
  }

  async function unlockPerson(person) {
    await sendRequest("POST", appendQuery("people/unlock", { person }));
    await list.refresh();
  }

  async function deletePerson(person) {
    const [driver] = await getResource("fleet/drivers", { driver: person });
    await sendRequest("DELETE", appendQuery("people", { person }));
    await list.refresh();
    if (!driver) return;
    const trips = formatCount(driver.trips, "trip");
    setChildren(status, createNotice("warn", `The enrolment is deleted, but the fleet still has ${trips} of ${person}. `,
      createActionButton("Erase the trips", status, () => eraseTrips(person), `Permanently erase ${trips} of ${person}?`)));
    status.scrollIntoView({ block: "nearest" });
  }

  async function eraseTrips(driver) {
    const { trips } = await sendRequest("DELETE", appendQuery("fleet/drivers", { driver }));
    setChildren(status, createNotice("good", `Erased ${formatCount(trips, "trip")} of ${driver}.`));
  }

  const list = createPagedList({
    name: "people",
    fields: [createSearchField("Name"), createCheckbox("Locked only", { name: "locked" })],
    load: (query) => getPage("people", query),
    render: renderPeople,
  });
  return { element: h("div", status, list.element), refresh: list.refresh };
}
