// Enrolling, listing and removing people.

import { call, onSubmit, report } from "./service.js";

const enrolForm = document.querySelector("#enrol-form");
const searchForm = document.querySelector("#search-form");
let latestSearch = 0;

onSubmit(enrolForm, async () => {
  const name = enrolForm.person.value;
  const { picture, stego } = await enrolForm.querySelector("face-source").take();
  const reply = await call("POST", "templates", { query: { name, stego }, body: picture });
  return (await reply.json()).added ? `Enrolled ${name}.` : `Already enrolled: ${name} has this face.`;
});

function row(name) {
  const label = Object.assign(document.createElement("bdi"), { textContent: name });
  const button = Object.assign(document.createElement("button"), {
    className: "quiet", textContent: "Remove", ariaLabel: `Remove ${name}`,
  });
  button.addEventListener("click", async () => {
    if (!confirm(`Erase every template of ${name}? This cannot be undone.`)) return;
    try {
      await call("DELETE", "people", { query: { name } });
      await listPeople();
      searchForm.contains.focus();
    } catch (error) {
      report(searchForm, error.message, "bad");
    }
  });
  const item = document.createElement("li");
  item.append(label, button);
  return item;
}

export async function listPeople() {
  const search = ++latestSearch;
  try {
    const query = { contains: searchForm.contains.value, limit: 100 };
    const { names, more } = await (await call("GET", "people", { query })).json();
    if (search !== latestSearch) return;
    document.querySelector("#people-list").replaceChildren(...names.map(row));
    const count = names.length === 1 ? "1 person" : `${names.length} people`;
    report(searchForm, more ? `The first ${count}; search for the others` : count);
  } catch (error) {
    report(searchForm, error.message, "bad");
  }
}

let pause = 0;
searchForm.addEventListener("submit", (event) => event.preventDefault());
searchForm.addEventListener("input", () => {
  clearTimeout(pause);
  pause = setTimeout(listPeople, 200);
});
