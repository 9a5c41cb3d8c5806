// The four moves of 2048 with their values, laid out as the arrow keys are.

import { assign, classes, dim, html } from "../dom.js";
import { signed, value } from "../format.js";
import { icon } from "../icons.js";

const KEYS = { up: "ArrowUp W", left: "ArrowLeft A", down: "ArrowDown S", right: "ArrowRight D" };

export class Arrows {
  #arrows = new Map();

  /** Without `onMove` they only show the values. */
  constructor({ onMove, onPoint }) {
    for (const [move, keys] of Object.entries(KEYS)) {
      const common = {
        "--move": move,
        onpointerenter: () => onPoint(move),
        onpointerleave: () => onPoint(null),
      };
      const control = { type: "button", "aria-keyshortcuts": keys, onclick: () => onMove(move) };
      this.#arrows.set(
        move,
        html(
          onMove ? "button" : "div",
          { ...common, ...(onMove ? control : { role: "img" }) },
          icon(move),
          html("b", { class: "worth" }),
          html("small", { class: "gap" }),
        ),
      );
    }
    this.element = html("div", { class: "arrows" }, [...this.#arrows.values()]);
  }

  show(frame, advice, played) {
    for (const [name, node] of this.#arrows) {
      const move = advice?.moves.find((each) => each.move === name);
      const best = name === advice?.best;
      const worth = move ? value(move.value, advice.points) : "";
      const gap = move ? signed(move.gap, advice.points, move.value) : "";
      node.querySelector(".worth").textContent = worth;
      node.querySelector(".gap").textContent = best ? "best" : gap;
      dim(node, !frame.legal.includes(name));
      assign(node, {
        class: classes({ arrow: true, best, played: name === played }),
        "aria-label": `${name}${move ? `, worth ${worth}` : ""}${best ? ", the best" : ""}`,
      });
    }
  }
}
