// A piece of Take It Easy: a flat-topped hexagon of radius 1, crossed by three numbered stripes.

import { svg } from "../dom.js";

const APOTHEM = Math.sqrt(3) / 2;
const NUMBER_OFFSET = 0.55;
const FATES = ["broken", "open", "paying"]; // from the lowest stripe to the uppermost

export function hexagon(radius, attributes) {
  const corners = [0, 1, 2, 3, 4, 5].map((corner) => {
    const angle = (corner * Math.PI) / 3;
    return `${radius * Math.cos(angle)},${radius * Math.sin(angle)}`;
  });
  return svg("polygon", { points: corners.join(" "), ...attributes });
}

/** Text is laid out at 100 times its size, since browsers round the size of very small type. */
export function label(text, [x, y], kind, attributes = {}) {
  const transform = `translate(${x} ${y}) scale(0.01)`;
  return svg("text", { class: kind, transform, dy: "0.36em", ...attributes }, String(text));
}

/** `fates[direction]` is "paying" for a stripe of a complete line, and "broken" for one of a line
 * that can never pay. */
export function drawPiece(look, piece, fates = ["open", "open", "open"]) {
  const stripe = (number, direction) => {
    const [x, y] = look.directions[direction].map((part) => part * APOTHEM);
    const ends = { x1: x, y1: y, x2: -x, y2: -y };
    return svg("line", {
      class: `stripe ${fates[direction]}`,
      stroke: look.colours[number],
      ...ends,
    });
  };
  const badge = (number, direction) => {
    const [x, y] = look.directions[direction].map((part) => part * NUMBER_OFFSET);
    return svg(
      "g",
      { class: fates[direction] },
      svg("circle", { class: "disc", cx: x, cy: y, r: 0.22, stroke: look.colours[number] }),
      label(number, [x, y], "number"),
    );
  };
  const stripes = piece.map(stripe);
  const stacked = FATES.flatMap((fate) =>
    stripes.filter((_, direction) => fates[direction] === fate),
  );
  return svg("g", { class: "piece" }, hexagon(0.97, { class: "face" }), stacked, piece.map(badge));
}

export function pieceIcon(look, piece) {
  return svg("svg", { viewBox: "-1 -1 2 1.9", "aria-hidden": true }, drawPiece(look, piece));
}
