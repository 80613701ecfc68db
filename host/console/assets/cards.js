// Keeps the cards of the inbox true while they are on show. None moves, and none is closed unless the server says why.

const ARMING = 600; // milliseconds before a new card takes a click, so that none is hit by a click meant for something else
const MOST_SHOWN = 300; // as in inbox.go

const drafts = new Map(); // what was typed on each card of a page that the reader has left

export const cardsIn = (page) => [...page.querySelectorAll("#cards > .request")];
export const fieldOf = (card) => card.querySelector("[type=text]");
const isClosed = (card) => card.classList.contains("closed");

// openCardIds names the cards of which the server is to say how they stand.
export const openCardIds = () => cardsIn(document).flatMap((card) => (isClosed(card) ? [] : [card.id]));

// offerAnswers leaves only Reject to a request that is approved.
function offerAnswers(card) {
  card.querySelector("[value=yes]")?.toggleAttribute("disabled", card.dataset.state === "approved");
}

// arm readies a card that has just come into view.
function arm(card) {
  const fieldset = card.querySelector("fieldset");
  fieldset.disabled = true;
  setTimeout(() => (fieldset.disabled = isClosed(card)), ARMING);
  offerAnswers(card);
}

export function showCards() {
  for (const card of cardsIn(document)) {
    arm(card);
    if (drafts.has(card.id) && !isClosed(card)) fieldOf(card).value = drafts.get(card.id);
  }
}

export const isFolded = (card) => card.matches(".compact > :not(.unfolded)");

// unfold shows the whole of a card in the compact view, or with false only its gist.
export function unfold(card, whole = true) {
  if (whole && isFolded(card)) arm(card);
  card.classList.toggle("unfolded", whole);
  card.querySelector(".gist")?.setAttribute("aria-expanded", whole);
}

// placeAmongCards returns the card that the reader acted on, or else the first in view, and where it stands.
export function placeAmongCards(actedOn) {
  const card = actedOn?.closest(".request") ?? cardsIn(document).find((each) => each.getBoundingClientRect().bottom > 0);
  return card ? { card: card.id, top: card.getBoundingClientRect().top, isUnfolded: !isFolded(card) } : null;
}

// keepDrafts must come before the page is replaced, for whatever cause.
export function keepDrafts() {
  for (const card of cardsIn(document).filter(fieldOf)) drafts.set(card.id, fieldOf(card).value);
}

export const forgetDrafts = () => drafts.clear();

// returnTo puts a card back where placeAmongCards found it.
export function returnTo(place) {
  const card = document.getElementById(place.card);
  if (!card) return;
  unfold(card, place.isUnfolded);
  card.focus({ preventScroll: true });
  scrollBy(0, card.getBoundingClientRect().top - place.top);
}

// close takes a form's buttons out of use, and keeps the size of its card.
export function close(form) {
  const hadFocus = form.querySelector("fieldset").contains(document.activeElement);
  form.closest(".card, details").classList.add("closed");
  if (hadFocus) form.querySelector("output").focus({ preventScroll: true });
  form.querySelector("fieldset").disabled = true;
}

// What is said first, by what became of the reader's own last answer.
const PREFACES = { refused: "Your answer was not taken. ", lost: "The reply to your answer was lost. " };

// restate says how a card stands now. That is never in green, which is kept for the receipt of the reader's own answer.
function restate(card, state, text) {
  const [form, output] = [card.querySelector("form"), card.querySelector("output")];
  const { failure } = form.dataset;
  if (text === output.dataset.fate && failure !== "lost") return;
  output.dataset.fate = text;
  output.className = failure === "refused" ? "bad" : "warn";
  const words = (PREFACES[failure] ?? "") + (text || "It is open.");
  if (output.textContent !== words) output.textContent = words; // a screen reader would say it again
  if (failure === "refused") delete form.dataset.failure;
  card.dataset.state = state;
  offerAnswers(card);
  if (state === "closed") close(form);
}

// updateCards follows a fresh page, which was asked for when these cards were open.
export function updateCards(page, askedAbout) {
  const list = document.getElementById("cards");
  const freshList = page.getElementById("cards");
  if (!list || !freshList) return;
  for (const card of cardsIn(document)) {
    const fresh = page.getElementById(card.id);
    if (isClosed(card)) {
      // A request opens again when a member who had approved it is removed. It then gets a new card.
      if (fresh?.dataset.state !== "open") card.dataset.gone = "";
      else if ("gone" in card.dataset) card.remove();
    } else if (card.querySelector("form").ariaBusy) {
      // Its own receipt is on the way.
    } else if (fresh) {
      restate(card, fresh.dataset.state, fresh.querySelector("output").dataset.fate);
    } else if (askedAbout.includes(card.id) && !("partial" in freshList.dataset)) {
      restate(card, "closed", "This is no longer in your inbox: it was erased, or you are no longer asked.");
    }
  }
  const newCards = cardsIn(page).filter((card) => !document.getElementById(card.id));
  for (const card of newCards.slice(0, MOST_SHOWN - openCardIds().length)) {
    const copy = document.importNode(card, true);
    list.append(copy);
    arm(copy);
  }
}

addEventListener("click", (event) => {
  const card = event.target.closest(".gist")?.closest(".request");
  if (card) unfold(card, isFolded(card));
});
