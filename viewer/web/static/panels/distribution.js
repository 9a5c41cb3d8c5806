// The predicted final score after a move, as a histogram, with the best move's for comparison.

import { caption, card, classes, html, svg } from "../dom.js";
import { compact, moveName, whole } from "../format.js";
import { scale, ticks } from "./axes.js";

const [WIDTH, HEIGHT, BASE] = [400, 118, 98];

export class Distribution {
  #plot = svg("svg", {
    class: "plot histogram",
    viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
    "aria-hidden": true,
  });
  #caption = caption();
  element = card("Predicted final score", this.#plot, this.#caption);

  /** Of the move `pointed` at, or else of the best. */
  show(advice, pointed) {
    this.element.hidden = !advice?.edges;
    if (!advice?.edges) return;
    const { edges, moves } = advice;
    const best = moves.find(({ move }) => move === advice.best);
    const shown = moves.find(({ move }) => move === pointed) ?? best;
    const { shares, low, median, high } = shown.spread;

    const range = [edges[0], edges.at(-1)];
    const x = scale(range, [22, WIDTH - 22]);
    const y = scale([0, Math.max(...shares, ...best.spread.shares)], [BASE, 4]);
    const bars = shares.map((share, bin) =>
      svg("rect", {
        class: classes({ bin: true, likely: edges[bin + 1] > low && edges[bin] <= high }),
        x: x(edges[bin]) + 0.75,
        y: y(share),
        width: x(edges[bin + 1]) - x(edges[bin]) - 1.5,
        height: BASE - y(share),
        rx: 1.5,
      }),
    );
    this.#plot.replaceChildren(
      ...bars,
      svg("line", { class: "grid", x1: 0, x2: WIDTH, y1: BASE, y2: BASE }),
      ...ticks(range, 7, 1).map((tick) =>
        svg("text", { x: x(tick), y: HEIGHT - 4 }, compact(tick)),
      ),
    );
    if (shown !== best) {
      const steps = best.spread.shares.map((share, bin) => `V${y(share)}H${x(edges[bin + 1])}`);
      this.#plot.append(
        svg("path", { class: "outline", d: `M${x(edges[0])} ${BASE}${steps.join("")}V${BASE}` }),
        svg("text", { class: "legend", x: 4, y: 14 }, `Outline: ${moveName(best.move)}`),
      );
    }
    this.#caption.replaceChildren(
      `After ${moveName(shown.move)}${advice.sampled ? " and random play" : ""}: median `,
      html("b", {}, whole(median)),
      ", and 80% from ",
      html("b", {}, whole(low)),
      " to ",
      html("b", {}, whole(high)),
      ".",
    );
  }
}
