// Fetches the server's pages with the token, and keeps the one on show fresh without disturbing its reader.
//
// [data-live] marks a region that is replaced when it changes. The cards of the inbox are kept by cards.js.

import { close, forgetDrafts, keepDrafts, openCardIds, placeAmongCards, returnTo, showCards, unfold, updateCards } from "./cards.js";
import "./keys.js";
import { explain, isLost, NO_REPLY, signIn, step, vote } from "./passkey.js";

const REST = 1000; // between refreshes, in milliseconds
const PATIENCE = 3000; // after which a page that has not come is said to be late
const AFTER_TOUCH = 3000; // for which a finger is taken to be still about

const lockedPage = document.body;
const trouble = document.getElementById("trouble"); // which is part of lockedPage
const served = new WeakMap(); // each live region's markup, as it came
let token = localStorage.getItem("token"); // unlike a cookie, this is kept from the host's other ports
let visit = 0; // counts the pages shown, so that a late answer for an earlier one is dropped
let shownStatus = 0;
let lastTouch = -Infinity;
let timer;

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const parse = (markup) => new DOMParser().parseFromString(markup, "text/html");

async function ask(address, options = {}, bearer = token) {
  const response = await fetch(address, { ...options, headers: { Authorization: `Bearer ${bearer}` } });
  return { status: response.status, page: parse(await response.text()) };
}

// linkedRequest is the id of the request that a notification links to, if the address has one.
const linkedRequest = () => location.hash.match(/^#request-(\w+)$/)?.[1] ?? new URLSearchParams(location.search).get("request");

// askForPage also asks how some cards stand. By default that is the one to which Back returns.
async function askForPage(bearer, cardIds = history.state ? [history.state.card] : []) {
  const address = new URL(location.href);
  if (cardIds.length > 0) address.searchParams.set("shown", cardIds.join(" "));
  if (linkedRequest()) address.searchParams.set("request", linkedRequest()); // a fragment is not sent
  // The server waits a good while for a database that is away, and says nothing meanwhile.
  const late = setTimeout(warn, PATIENCE, "No reply", "The console has not answered yet. Its database may be away, or busy.");
  try {
    return await ask(address, {}, bearer);
  } finally {
    clearTimeout(late);
  }
}

function pulse(state, text) {
  const button = document.getElementById("pulse");
  if (button && button.textContent !== text) Object.assign(button, { className: state, textContent: text });
}

// warn says why no page comes: in a word beside the one on show, or in full if there is none yet.
function warn(word, cause) {
  pulse("offline", word);
  Object.assign(trouble, { hidden: false, textContent: `${cause} This page keeps trying.` });
}

const warnOffline = () => warn("Offline", "The console cannot be reached.");

function show({ status, page }) {
  visit++;
  shownStatus = status;
  trouble.hidden = true;
  keepDrafts();
  if (status === 401) {
    lockedPage.className = "locked";
    document.title = "agentl";
    document.body = lockedPage;
    return;
  }
  for (const region of all("[data-live]", page)) served.set(region, region.innerHTML);
  document.title = page.title;
  document.body = page.body;
  showCards();
  schedule(REST);
}

// open shows the page at the present address. It reports whether that came.
async function open() {
  const mine = ++visit;
  try {
    const answer = await askForPage();
    if (mine !== visit) return false;
    show(answer);
    return true;
  } catch {
    shownStatus = 0; // the next refresh that gets through shows the whole page
    warnOffline();
    schedule(REST);
    return false;
  }
}

async function go(address, actedOn) {
  const place = placeAmongCards(actedOn);
  history.scrollRestoration = place ? "manual" : "auto"; // the cards above it may be gone by then
  history.replaceState(place, "");
  history.pushState(null, "", address);
  history.scrollRestoration = "auto";
  if (await open()) {
    scrollTo(0, 0);
    const start = document.querySelector("[data-start]"); // what the address asks for, where that is far down the page
    start?.scrollIntoView();
    (start ?? document.querySelector("h1"))?.focus({ preventScroll: true });
  }
}

// start takes the token out of the address. One that the server refuses never replaces a good one.
async function start() {
  const offered = new URLSearchParams(location.hash.slice(1)).get("token");
  if (offered) {
    history.replaceState(null, "", location.pathname + location.search);
    const answer = await askForPage(offered).catch(() => null);
    if (answer && answer.status !== 401) {
      localStorage.setItem("token", (token = offered));
      return show(answer);
    }
  }
  if (!(await open())) return;
  if (history.state) returnTo(history.state);
  else showLinkedRequest();
}

function showLinkedRequest() {
  if (!linkedRequest()) return;
  const card = document.getElementById(`request-${linkedRequest()}`);
  if (card) unfold(card);
  card?.classList.add("linked");
  card?.scrollIntoView();
  document.getElementById("not-here")?.toggleAttribute("hidden", card !== null);
}

// enter signs an approver in, and then shows what the address names.
async function enter() {
  const problem = document.getElementById("problem");
  problem.textContent = "";
  try {
    token = await signIn();
  } catch (error) {
    problem.textContent = explain(error);
    return;
  }
  localStorage.setItem("token", token);
  forgetDrafts(); // somebody else may have typed them
  await start();
}

async function leave() {
  await step("/sign-out", {}, token).catch(() => {}); // this browser forgets the token in any case
  localStorage.removeItem("token");
  token = null;
  show({ status: 401 });
  forgetDrafts();
}

function inUse(region) {
  const selection = getSelection();
  return (
    region.contains(document.activeElement) ||
    (matchMedia("(hover: hover)").matches && region.querySelector("a:hover, summary:hover")) ||
    (performance.now() - lastTouch < AFTER_TOUCH && region.querySelector("a, summary")) ||
    (!selection.isCollapsed && selection.containsNode(region, true))
  );
}

// watchControls returns a test of whether any button in view, or anything pointed at or focused, has moved since.
function watchControls() {
  const places = all(".button, input, :is(a, summary):is(:hover, :focus)")
    .map((control) => [control, control.getBoundingClientRect()])
    .filter(([, place]) => place.bottom > 0 && place.top < innerHeight);
  return () =>
    places.some(([control, before]) => {
      const now = (document.getElementById(control.id) ?? control).getBoundingClientRect();
      return Math.abs(now.top - before.top) > 1 || Math.abs(now.left - before.left) > 1;
    });
}

// replace brings a region up to date, unless that would disturb the reader. It reports whether the region is now fresh.
function replace(region, fresh, anyway) {
  const markup = fresh.innerHTML;
  if (markup === served.get(region)) return true;
  if (!anyway && inUse(region)) return false;
  const moved = watchControls();
  for (const unfolded of all("details[open]", region)) fresh.querySelector(`#${unfolded.id}`)?.setAttribute("open", "");
  region.replaceWith(fresh);
  if (!anyway && moved()) {
    fresh.replaceWith(region);
    return false;
  }
  served.set(fresh, markup);
  return true;
}

function say(form, mood, ...outcome) {
  const output = form.querySelector("output");
  output.className = mood;
  output.replaceChildren(...outcome);
}

// conclude puts the receipt of the reader's own act beside its form, and closes that.
function conclude(form, ...outcome) {
  say(form, "good", ...outcome);
  close(form);
}

function update(page, anyway, askedAbout) {
  document.title = page.title;
  let held = false;
  for (const region of all("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (fresh && !replace(region, fresh, anyway)) held = true;
  }
  updateCards(page, askedAbout);
  if (held) pulse("held", "Show changes");
  else pulse("live", "Live");
}

async function refresh(anyway = false) {
  if (shownStatus === 401) return;
  const [mine, began] = [visit, performance.now()];
  try {
    const cardIds = openCardIds();
    const answer = await askForPage(token, cardIds);
    if (mine !== visit) return;
    if (answer.status === shownStatus) update(answer.page, anyway, cardIds);
    else if (answer.status >= 500 && shownStatus === 200 && !anyway) pulse("offline", "Out of date");
    else return show(answer);
  } catch {
    warnOffline();
  }
  // A page that is slow to make is asked for less often, and so is one that nobody sees.
  schedule(Math.max(document.hidden ? 10 * REST : REST, 5 * (performance.now() - began)));
}

function schedule(delay) {
  clearTimeout(timer);
  timer = setTimeout(refresh, delay);
}

// fail says why an act has no receipt. Its card then knows whether the answer was refused, or its reply lost.
function fail(form, failure, ...outcome) {
  form.dataset.failure = failure;
  say(form, "bad", ...outcome);
}

async function sendAct(form, fields) {
  try {
    const { status, page } = await ask(form.action, { method: "POST", body: fields });
    if (status === 401) show({ status });
    else if (NO_REPLY.includes(status)) throw new Error("a proxy got no reply");
    else if (status !== 200) fail(form, "refused", ...page.body.childNodes);
    else if ("repeatable" in form.dataset) say(form, "good", ...page.body.childNodes);
    else conclude(form, ...page.body.childNodes);
  } catch {
    fail(form, "lost", "the console did not answer, so this may not have been done");
  }
}

async function sendVote(form, fields) {
  try {
    const { text, sent } = await vote(form.action, fields, token);
    conclude(form, `${text} `, Object.assign(document.createElement("samp"), { textContent: sent ?? "" }));
  } catch (error) {
    fail(form, isLost(error) ? "lost" : "refused", explain(error));
  }
  form.querySelector("output").scrollIntoView({ block: "nearest" }); // on a phone it is below the buttons
}

async function submit(form, fields) {
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  delete form.dataset.failure;
  say(form, "", "Working…");
  if ("passkey" in form.dataset) await sendVote(form, fields);
  else await sendAct(form, fields);
  form.ariaBusy = null;
  schedule(0);
}

// download saves a file. The browser would follow the link without the token.
async function download(link) {
  const output = link.parentElement.querySelector("output");
  output.textContent = "Working…";
  try {
    const response = await fetch(link.href, { headers: { Authorization: `Bearer ${token}` } });
    if (!response.ok) throw new Error(response.status === 401 ? "the console is locked" : await response.text());
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
    output.textContent = "";
  } catch (failure) {
    output.textContent = `Nothing was saved: ${failure.message}`;
  }
}

addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const fields = new URLSearchParams(new FormData(form, event.submitter));
  if (form.method === "post") submit(form, fields);
  else go(`${form.action}?${fields}`);
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (event.target.id === "pulse") {
    refresh(true);
  } else if (event.target.id === "sign-in") {
    enter();
  } else if (event.target.id === "sign-out") {
    event.preventDefault();
    leave();
  } else if (link?.download) {
    event.preventDefault();
    download(link);
  } else if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(link.href, link);
  }
});

for (const type of ["touchstart", "touchmove"]) addEventListener(type, () => (lastTouch = performance.now()), { passive: true });
addEventListener("popstate", start);
document.addEventListener("visibilitychange", () => schedule(0));
start();
