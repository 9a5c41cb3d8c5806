// A game's value, move by move, with its mistakes marked.

import { assign, html, svg } from "../dom.js";
import { compact } from "../format.js";
import { scale, ticks } from "./axes.js";

const HEIGHT = 136;
const MARGIN = { right: 18, top: 10, bottom: 22 };
const DIGIT_PIXELS = 7.5; // at most, in a label
const SNAP_PIXELS = 7; // a press this near a mistake goes to it

export class Chart {
  #plot = svg("svg", { class: "plot chart", height: HEIGHT, role: "img" });
  #cursor = svg("line", { class: "cursor", y1: 0, y2: HEIGHT - MARGIN.bottom });
  element = html("div", {}, this.#plot);
  #width = 0;
  #left = 0;
  #points = [];
  #last = null;
  #mistakes = [];
  #index = null;

  /** `onScrub` takes the number of moves that the user pressed on, or dragged to. */
  constructor(onScrub = null) {
    if (onScrub) this.#listen(onScrub);
    new ResizeObserver(([{ contentRect }]) => {
      this.#width = contentRect.width;
      this.#draw();
    }).observe(this.element);
  }

  /** A point is [moves played, value]. With `mistakes`, there is one for every position so far,
   * and the axis runs on to `last`. */
  show(meaning, points, mistakes = [], last = points.at(-1)?.[0]) {
    [this.#points, this.#mistakes, this.#last] = [points, mistakes, last];
    assign(this.#plot, { "aria-label": `${meaning}, move by move` });
    this.#draw();
  }

  point(index) {
    this.#index = index;
    assign(this.#cursor, { x1: this.#x(index), x2: this.#x(index) });
  }

  #listen(onScrub) {
    const offset = (event) => event.clientX - this.#plot.getBoundingClientRect().left;
    const indexAt = (event) => Math.round(scale(this.#across, this.#moves)(offset(event)));
    this.#plot.classList.add("scrubbable");
    assign(this.#plot, {
      onpointerdown: (event) => {
        this.#plot.setPointerCapture(event.pointerId);
        onScrub(this.#mistakeNear(offset(event)) ?? indexAt(event));
      },
      onpointermove: (event) => {
        if (this.#plot.hasPointerCapture(event.pointerId)) onScrub(indexAt(event));
      },
    });
  }

  get #across() {
    return [this.#left, this.#width - MARGIN.right];
  }

  get #moves() {
    return [this.#points[0]?.[0] ?? 0, this.#last ?? 0];
  }

  #x(index) {
    return scale(this.#moves, this.#across)(index);
  }

  #mistakeNear(offset) {
    const distance = ({ index }) => Math.abs(this.#x(index) - offset);
    const [nearest] = [...this.#mistakes].sort((a, b) => distance(a) - distance(b));
    return nearest && distance(nearest) <= SNAP_PIXELS ? nearest.index : null;
  }

  #draw() {
    const [points, mistakes] = [this.#points, this.#mistakes];
    if (points.length === 0 || this.#width === 0) return;
    const sorted = Float64Array.from(points, ([, value]) => value).sort();
    const range = [sorted[0], sorted.at(-1)];
    const levels = ticks(range, 4);
    this.#left = 10 + DIGIT_PIXELS * Math.max(1, ...levels.map((tick) => compact(tick).length));
    const [left, right] = this.#across;
    const base = HEIGHT - MARGIN.bottom;
    const x = scale(this.#moves, this.#across);
    const y = scale(range, [base - 6, MARGIN.top]);
    const corners = points.map(([at, value]) => `${x(at).toFixed(1)} ${y(value).toFixed(1)}`);
    const line = `M${corners.join("L")}h0`; // the last step makes a lone point a dot
    const mark = ({ index, cost }) => {
      const radius = 3 + 3 * Math.sqrt(cost / (mistakes[0].cost || 1));
      return svg("circle", { class: "mistake", cx: x(index), cy: y(points[index][1]), r: radius });
    };
    this.#plot.replaceChildren(
      ...levels.flatMap((tick) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
        svg("text", { class: "left", x: left - 7, y: y(tick) + 4 }, compact(tick)),
      ]),
      ...ticks(this.#moves, 5, 1).map((tick) =>
        svg("text", { x: x(tick), y: HEIGHT - 5 }, compact(tick)),
      ),
      svg("path", { class: "area", d: `${line}V${base}H${left}Z` }),
      svg("path", { class: "curve", d: line }),
      ...mistakes.map(mark),
    );
    if (this.#index === null) return;
    this.#plot.append(this.#cursor);
    this.point(this.#index);
  }
}
