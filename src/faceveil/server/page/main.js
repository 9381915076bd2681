// The token, and which section shows.

import "./face-source.js";
import "./login.js";
import { listPeople } from "./people.js";
import { call, onSubmit, session } from "./service.js";

const $ = (selector) => document.querySelector(selector);
let unlocked = false;

function show() {
  const wanted = ["enrol", "people"].find((name) => location.hash === `#${name}`) ?? "login";
  const view = unlocked ? wanted : "unlock";
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== `${view}-view`;
  for (const link of $("#nav").children) link.ariaCurrent = link.hash === `#${view}` ? "page" : null;
  for (const source of document.querySelectorAll("face-source")) source.stop();
  $("#nav").hidden = $("#lock").hidden = !unlocked;
  $(`#${view}-view input`).focus();
  if (view === "people") listPeople();
}

async function unlock() {
  const about = await (await call("GET", "info")).json();
  session.takesPhotos = about.takes_photos;
  $("#about").textContent = `Model: ${about.model}.`;
  unlocked = true;
  show();
}

onSubmit($("#unlock-form"), async () => {
  sessionStorage.setItem("token", $("#unlock-form").token.value.trim());
  await unlock();
  $("#unlock-form").reset();
});
$("#lock").addEventListener("click", () => {
  sessionStorage.clear();
  location.reload();
});
addEventListener("hashchange", show);

if (sessionStorage.getItem("token")) unlock().catch(show);
else show();
