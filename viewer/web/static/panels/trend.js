// How the agent's expectation has moved over a game in progress.

import { card } from "../dom.js";
import { Chart } from "./chart.js";

const MOST_POINTS = 300; // that are drawn, so that a long game's moves are as quick as its first

export class Trend {
  #chart = new Chart();
  element = card("The expected score so far", this.#chart.element);
  #game = null;
  #points = [];

  constructor() {
    this.element.hidden = true;
  }

  end(game, moves, score) {
    this.add(game, moves, this.element.hidden ? null : score);
  }

  /** Notes what is `expected` after `moves` moves, and forgets any later ones, which were undone. */
  add(game, moves, expected) {
    if (game !== this.#game || expected === null) [this.#game, this.#points] = [game, []];
    while (this.#points.at(-1)?.[0] >= moves) this.#points.pop();
    if (expected !== null) this.#points.push([moves, expected]);
    const last = this.#points.length - 1;
    const stride = 2 ** Math.max(Math.ceil(Math.log2(last / MOST_POINTS)), 0);
    this.element.hidden = expected === null;
    const points = this.#points.filter((_, at) => at % stride === 0 || at === last);
    this.#chart.show("The expected final score", points);
  }
}
