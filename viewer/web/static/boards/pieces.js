// A piece of Take It Easy: a flat-topped hexagon of radius 1, crossed by three numbered stripes.

import { svg } from "../dom.js";

export const APOTHEM = Math.sqrt(3) / 2;
const NUMBER_OFFSET = 0.55;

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

/** `paying[direction]` marks the stripes that are part of a complete line. */
export function drawPiece(look, piece, paying = []) {
  const stripes = piece.map((number, direction) => {
    const [x, y] = look.directions[direction].map((part) => part * APOTHEM);
    const kind = paying[direction] ? "stripe paying" : "stripe";
    return svg("line", { class: kind, x1: x, y1: y, x2: -x, y2: -y, stroke: look.colours[number] });
  });
  const numbers = piece.flatMap((number, direction) => {
    const [x, y] = look.directions[direction].map((part) => part * NUMBER_OFFSET);
    return [
      svg("circle", { class: "disc", cx: x, cy: y, r: 0.22, stroke: look.colours[number] }),
      label(number, [x, y], "number"),
    ];
  });
  const layers = [false, true].flatMap((top) =>
    stripes.filter((_, at) => Boolean(paying[at]) === top),
  );
  return svg("g", { class: "piece" }, hexagon(0.97, { class: "face" }), layers, numbers);
}

export function pieceIcon(look, piece) {
  return svg("svg", { viewBox: "-1 -0.9 2 1.8", "aria-hidden": true }, drawPiece(look, piece));
}
