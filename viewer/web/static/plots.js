// The plots. Places in them are percentages, so they follow the window without being drawn again.

import { assign, caption, card, fill, html, svg } from "./dom.js";
import { compact, moveName, whole } from "./format.js";

const SNAP_PIXELS = 7; // a press this near a mistake goes to it
const MOST_POINTS = 300; // of a trend, so that a long game's moves are as quick as its first

/** The map from a number to its percentage of the way from one end to the other. */
const scale = (from, to) => (number) => (100 * (number - from)) / (to - from || 1);

/** About `count` round numbers between `low` and `high`, at least `leastStep` apart. */
function ticks(low, high, count, leastStep) {
  const rough = Math.max((high - low) / count, leastStep);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= 0.7 * rough);
  const [first, last] = [Math.ceil(low / step), Math.floor(high / step)];
  return Array.from({ length: last - first + 1 }, (_, at) => (first + at) * step);
}

function axis(low, high) {
  const place = (tick) => ({ x: `${scale(low, high)(tick)}%`, y: "100%", dy: 17 });
  return ticks(low, high, 6, 1).map((tick) => svg("text", place(tick), compact(tick)));
}

/** For shapes whose coordinates cannot be written as percentages. */
function stretched(...shapes) {
  return svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, shapes);
}

/** A game's value, move by move, with its mistakes marked. */
export class Chart {
  #area = svg("svg", { role: "img", "aria-label": "The value, move by move" });
  #cursor = null;
  #last = 0;
  #mistakes = [];
  element = html("div.plot.chart", this.#area);

  /** Adds a cursor. `onScrub` takes the number of moves that the user pressed on, or dragged to. */
  scrub(onScrub) {
    const follow = ({ clientX }, snap) => {
      const { left, width } = this.#area.getBoundingClientRect();
      const [at, reach] = [clientX - left, snap].map((pixels) => (pixels * this.#last) / width);
      const near = this.#mistakes.find(({ index }) => Math.abs(index - at) < reach);
      onScrub(near?.index ?? Math.round(at));
    };
    this.#cursor = svg("line.cursor", { y2: "100%" });
    assign(this.element, {
      ".scrubbable": true,
      onpointerdown: (event) => {
        this.element.setPointerCapture(event.pointerId);
        follow(event, SNAP_PIXELS);
      },
      onpointermove: (event) => this.element.hasPointerCapture(event.pointerId) && follow(event, 0),
    });
    return this;
  }

  point(share) {
    assign(this.#cursor, { x1: `${100 * share}%`, x2: `${100 * share}%` });
  }

  /** A point is [moves played, value]. With `mistakes`, there is one for every position so far,
   * and the axis runs on to `last`. */
  show(points, mistakes = [], last = points.at(-1)[0]) {
    [this.#mistakes, this.#last] = [mistakes, last];
    const sorted = Float64Array.from(points, ([, value]) => value).sort();
    // A label has three figures at most, and the range has room for one.
    const least = 10 ** (Math.floor(Math.log10(Math.max(-sorted[0], sorted.at(-1), 0.1))) - 2);
    const [low, high] = [sorted[0] - least, sorted.at(-1) + least];
    const [x, y] = [scale(points[0][0], last), scale(high, low)];
    const corners = points.map(([at, value]) => `${x(at).toFixed(2)} ${y(value).toFixed(2)}`);
    const line = `M${corners.join("L")}h0.01`; // the last step makes a lone point a dot
    const level = (tick) => [
      svg("line.grid", { x2: "100%", y1: `${y(tick)}%`, y2: `${y(tick)}%` }),
      svg("text.left", { x: -7, y: `${y(tick)}%`, dy: 4 }, compact(tick)),
    ];
    const mark = ({ index, cost }) => {
      const r = 3 + 3 * Math.sqrt(cost / (mistakes[0].cost || 1));
      return svg("circle.mistake", { cx: `${x(index)}%`, cy: `${y(points[index][1])}%`, r });
    };
    const curve = [svg("path.area", { d: `${line}V100H0Z` }), svg("path.curve", { d: line })];
    const axes = [ticks(low, high, 4, least).map(level), axis(points[0][0], last)];
    fill(this.#area, axes, stretched(curve), mistakes.map(mark), this.#cursor);
  }
}

/** How the agent's expectation has moved over a game in progress. */
export class Trend {
  #chart = new Chart();
  #game = null;
  #points = [];
  element = assign(card("The expected score so far", this.#chart.element), { hidden: "" });

  /** Notes what is `expected` after `moves` moves, and forgets any later ones, which were undone. */
  add(game, moves, expected) {
    if (game !== this.#game || expected === null) [this.#game, this.#points] = [game, []];
    this.element.hidden = expected === null;
    if (expected === null) return;
    while (this.#points.at(-1)?.[0] >= moves) this.#points.pop();
    const last = this.#points.push([moves, expected]) - 1;
    const stride = 2 ** Math.max(Math.ceil(Math.log2(last / MOST_POINTS)), 0);
    this.#chart.show(this.#points.filter((_, at) => at % stride === 0 || at === last));
  }
}

/** The predicted final score after the move `pointed` at, with the best move's for comparison. */
export function distribution({ edges, moves, best, sampled }, pointed) {
  const spreadOf = (name) => moves.find(({ move }) => move === name)?.spread;
  const shown = spreadOf(pointed) ? pointed : best;
  const [{ shares, low, median, high }, bests] = [spreadOf(shown), spreadOf(best).shares];
  const [x, y] = [scale(edges[0], edges.at(-1)), scale(Math.max(...shares, ...bests), 0)];
  const step = (share, bin) => `V${y(share)}H${x(edges[bin + 1])}`;
  const bar = (share, bin) => {
    const likely = edges[bin + 1] > low && edges[bin] <= high;
    return svg("path.bin", {
      ".likely": likely,
      d: `M${x(edges[bin])} 100${step(share, bin)}V100`,
    });
  };
  const comparison = shown !== best && [
    stretched(svg("path.outline", { d: `M0 100${bests.map(step).join("")}V100` })),
    svg("text.legend", { y: 8 }, `Outline: ${moveName(best)}`),
  ];
  const floor = svg("line.grid", { x2: "100%", y1: "100%", y2: "100%" });
  const parts = [stretched(shares.map(bar)), floor, axis(edges[0], edges.at(-1)), comparison];
  const [middle, from, to] = [median, low, high].map((score) => html("b", whole(score)));
  const after = `After ${moveName(shown)}${sampled ? " and random play" : ""}`;
  return card(
    "Predicted final score",
    html("div.plot.histogram", svg("svg", { "aria-hidden": true }, parts)),
    caption(`${after}: median `, middle, ", and 80% from ", from, " to ", to, "."),
  );
}
