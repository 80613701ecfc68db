// The page of a one-time link, at which an approver makes a passkey.

import { enrol, explain, step } from "./passkey.js";

const part = (id) => document.getElementById(id);

function showOnly(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  part("problem").textContent = "";
}

async function create(link, invitation) {
  part("create").disabled = true;
  try {
    part("fingerprint").textContent = await enrol(link, invitation);
    history.replaceState(null, "", location.pathname); // the secret is spent
    showOnly("enrolled");
  } catch (error) {
    part("problem").textContent = explain(error);
  }
  part("create").disabled = false;
}

async function start() {
  const link = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  showOnly(null);
  try {
    const invitation = await step("/enrol/challenge", link);
    for (const field of ["name", "group", "agent"]) part(field).textContent = invitation[field];
    part("create").onclick = () => create(link, invitation);
    showOnly("invited");
  } catch (error) {
    part("problem").textContent = explain(error);
  }
}

addEventListener("hashchange", start);
start();
