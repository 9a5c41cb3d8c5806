// Keyboard and focus. Every shortcut is a button on the page, which names it in `aria-keyshortcuts`.

import { html } from "./dom.js";

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

let tabbed = false; // whether the focus came by the tab key, and no menu has been opened since

/** Whether the focused control has its own use for the key. */
function taken(target, name) {
  if (target.matches("textarea")) return true;
  if (target.matches("select")) return tabbed;
  if (target.matches("[type=range]")) return name in STEPS || name === "Home" || name === "End";
  return name === "Space" && target.matches("button, [role=button]");
}

/** `busy()` says that presses are still waiting, and a held key then adds no more. */
export function listenForShortcuts(busy) {
  addEventListener("keydown", (event) => {
    const { key } = event;
    const name = key === " " ? "Space" : key.length === 1 ? key.toUpperCase() : key;
    const own = taken(event.target, name);
    if (["Tab", "Enter", "Space", "Escape", "Alt"].includes(name)) tabbed = name === "Tab";
    if (own || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const control = document.querySelector(`[aria-keyshortcuts~="${CSS.escape(name)}"]`);
    const spot = name in STEPS && document.querySelector(".board [tabindex='0']");
    if (!control && !spot) return;
    event.preventDefault();
    if (event.target.matches("select")) event.target.blur();
    if (!control) spot.focus();
    else if (!(event.repeat && busy())) control.click();
  });
  addEventListener("pointerdown", () => {
    tabbed = false;
  });
  // A clicked button would keep the focus, and with it the space bar.
  addEventListener("click", (event) => {
    if (event.detail > 0) event.target.closest("button")?.blur();
  });
}

function centre(node) {
  const { x, y, width, height } = node.getBoundingClientRect();
  return [x + width / 2, y + height / 2];
}

/** The nearest of `spots` in a direction, favouring those straight ahead. */
function neighbour(spots, from, [stepX, stepY]) {
  const [fromX, fromY] = centre(from);
  const costs = spots.map((spot) => {
    const [x, y] = centre(spot);
    const ahead = (x - fromX) * stepX + (y - fromY) * stepY;
    const aside = Math.abs((x - fromX) * stepY - (y - fromY) * stepX);
    return ahead > 4 ? Math.round(ahead + 1.5 * aside) : Infinity;
  });
  const least = Math.min(...costs);
  return least === Infinity ? from : spots[costs.indexOf(least)];
}

/** Makes `spots` one stop of the tab key, inside which the arrow keys move. */
export function walkWithArrows(spots, first = spots[0]) {
  const stopAt = (chosen) => {
    for (const spot of spots) spot.setAttribute("tabindex", spot === chosen ? 0 : -1);
  };
  stopAt(first);
  for (const spot of spots) {
    spot.addEventListener("focus", () => stopAt(spot));
    spot.addEventListener("keydown", (event) => {
      if (event.key in STEPS) neighbour(spots, spot, STEPS[event.key]).focus();
      else if (event.key === "Enter" || event.key === " ") spot.dispatchEvent(new Event("click"));
      else return;
      event.preventDefault();
    });
  }
}

/** Each swatch is its name, what `onChoose` takes for it, and its face. */
export function palette(label, swatches, onChoose) {
  const buttons = swatches.map(([name, choice, face]) =>
    html("button.swatch", { "aria-label": name, onclick: () => onChoose(choice) }, face),
  );
  walkWithArrows(buttons);
  return html("div.palette", { role: "group", "aria-label": label }, buttons);
}

/** Listeners that tell `onPoint` of `move` while the pointer or the focus is on an element. */
export function pointing(onPoint, move) {
  const [enter, leave] = [() => onPoint(move), () => onPoint(null)];
  return { onpointerenter: enter, onfocus: enter, onpointerleave: leave, onblur: leave };
}
