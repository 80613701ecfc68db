// The keys of the inbox. No letter answers: it only picks a button, which Ctrl+Enter then presses.
// The focus stays off that button, so words that are typed beside a field, with their spaces and their Enter, press nothing.

import { cardsIn, fieldOf, isFolded, unfold } from "./cards.js";

const MODIFIERS = ["Control", "Meta", "Shift", "Alt"];

const picked = () => document.querySelector(".picked");
const unpick = () => picked()?.classList.remove("picked");

function move(from, by) {
  const cards = cardsIn(document);
  const to = from ? cards[cards.indexOf(from) + by] : cards.find((card) => card.getBoundingClientRect().top >= 0);
  to?.focus({ preventScroll: true });
  to?.scrollIntoView({ block: "nearest" });
}

// pick never takes a button of a folded card, whose reasons the reader has not seen.
function pick(card, word) {
  if (isFolded(card)) return unfold(card);
  const button = card.querySelector(`[name=word][value=${word}]:enabled`);
  card.focus({ preventScroll: true });
  button?.classList.add("picked");
  button?.scrollIntoView({ block: "nearest" });
}

const ON_CARD = {
  o: (card) => unfold(card, isFolded(card)),
  t: (card) => (isFolded(card) ? unfold(card) : fieldOf(card)?.focus()),
  a: (card) => pick(card, "yes"),
  r: (card) => pick(card, "no"),
};

addEventListener("keydown", (event) => {
  if (!document.getElementById("cards") || MODIFIERS.includes(event.key)) return;
  const [card, button] = [event.target.closest(".request"), picked()];
  unpick();
  if (event.target.matches("input")) {
    if (event.key === "Escape") card?.focus({ preventScroll: true });
    return;
  }
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    if (!event.repeat && card?.contains(button)) button.click();
  } else if (event.ctrlKey || event.metaKey || event.altKey) {
    return;
  } else if (event.key === "j" || event.key === "k") {
    move(card, event.key === "j" ? 1 : -1);
  } else if (event.key === "/") {
    document.querySelector("[type=search]").focus();
  } else if (card && Object.hasOwn(ON_CARD, event.key)) {
    if (!event.repeat) ON_CARD[event.key](card);
  } else {
    return;
  }
  event.preventDefault();
});

for (const type of ["pointerdown", "focusout"]) addEventListener(type, unpick);
