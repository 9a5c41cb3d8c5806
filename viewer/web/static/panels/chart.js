// A reviewed game's value, move by move, with its mistakes marked. Dragging on it scrubs.

import { assign, html, svg } from "../dom.js";
import { compact } from "../format.js";
import { scale, ticks } from "./axes.js";

const HEIGHT = 150;
const MARGIN = { left: 44, right: 10, top: 10, bottom: 22 };
const SNAP_PIXELS = 7; // a press this near a mistake goes to it

export class Chart {
  #plot = svg("svg", { class: "plot chart", height: HEIGHT, role: "img" });
  #cursor = svg("line", { class: "cursor", y1: 0, y2: HEIGHT - MARGIN.bottom });
  element = html("div", {}, this.#plot);
  #review = { values: [], mistakes: [] };
  #index = 0;

  constructor(onScrub) {
    const offset = (event) => event.clientX - this.#plot.getBoundingClientRect().left;
    const indexAt = (event) => Math.round(scale(this.#across, this.#moves)(offset(event)));
    assign(this.#plot, {
      onpointerdown: (event) => {
        this.#plot.setPointerCapture(event.pointerId);
        onScrub(this.#mistakeNear(offset(event)) ?? indexAt(event));
      },
      onpointermove: (event) => {
        if (this.#plot.hasPointerCapture(event.pointerId)) onScrub(indexAt(event));
      },
    });
    new ResizeObserver(() => this.#draw()).observe(this.element);
  }

  /** `review.values` has one for each frame. */
  show(review) {
    this.#review = review;
    assign(this.#plot, { "aria-label": `${review.meaning}, move by move` });
    this.#draw();
  }

  point(index) {
    this.#index = index;
    assign(this.#cursor, { x1: this.#x(index), x2: this.#x(index) });
  }

  get #across() {
    return [MARGIN.left, this.element.clientWidth - MARGIN.right];
  }

  get #moves() {
    return [0, this.#review.values.length - 1];
  }

  #x(index) {
    return scale(this.#moves, this.#across)(index);
  }

  #mistakeNear(offset) {
    const distance = ({ index }) => Math.abs(this.#x(index) - offset);
    const [nearest] = [...this.#review.mistakes].sort((a, b) => distance(a) - distance(b));
    return nearest && distance(nearest) <= SNAP_PIXELS ? nearest.index : null;
  }

  #draw() {
    const { values, mistakes } = this.#review;
    if (values.length === 0 || this.element.clientWidth === 0) return;
    const sorted = Float64Array.from(values).sort();
    const range = [sorted[0], sorted.at(-1)];
    const [left, right] = this.#across;
    const base = HEIGHT - MARGIN.bottom;
    const x = scale(this.#moves, this.#across);
    const y = scale(range, [base - 6, MARGIN.top]);
    const line = `M${values.map((value, at) => `${x(at).toFixed(1)} ${y(value).toFixed(1)}`).join("L")}`;
    const mark = ({ index, cost }) => {
      const radius = 3 + 3 * Math.sqrt(cost / (mistakes[0].cost || 1));
      return svg("circle", { class: "mistake", cx: x(index), cy: y(values[index]), r: radius });
    };
    this.#plot.replaceChildren(
      ...ticks(range, 4).flatMap((tick) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
        svg("text", { class: "left", x: left - 7, y: y(tick) + 4 }, compact(tick)),
      ]),
      ...ticks(this.#moves, 6, 1).map((tick) =>
        svg("text", { x: x(tick), y: HEIGHT - 5 }, compact(tick)),
      ),
      svg("path", { class: "area", d: `${line}V${base}H${left}Z` }),
      svg("path", { class: "curve", d: line }),
      this.#cursor,
      ...mistakes.map(mark),
    );
    this.point(this.#index);
  }
}
