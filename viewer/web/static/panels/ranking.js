// The best few spaces of Take It Easy, in order.

import { classes, html } from "../dom.js";
import { moveName, signed, value } from "../format.js";

const ROWS = 4;

export class Ranking {
  element = html("ol", { class: "ranking" });
  #onPoint;

  constructor({ onPoint }) {
    this.#onPoint = onPoint;
  }

  show(_frame, advice, played) {
    const moves = advice?.moves ?? [];
    const widest = Math.max(...moves.map(({ gap }) => -gap)) || 1;
    const row = ({ move, value: worth, gap }) =>
      html(
        "li",
        {
          class: classes({ best: move === advice.best, played: move === played }),
          onpointerenter: () => this.#onPoint(move),
          onpointerleave: () => this.#onPoint(null),
        },
        html("span", {}, moveName(move)),
        html("span", { class: "meter", "--share": Math.min(1 + gap / widest, 1) }),
        html("b", { class: "worth" }, value(worth, advice.points)),
        html(
          "small",
          { class: "gap" },
          move === advice.best ? "best" : signed(gap, advice.points, worth),
        ),
      );
    this.element.replaceChildren(...moves.slice(0, ROWS).map(row));
  }
}
