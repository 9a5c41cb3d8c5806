// The board of Take It Easy, with the piece in hand at its top left. A space's radius is 1.

import { assign, classes, svg } from "../dom.js";
import { pieceName, signed, value } from "../format.js";
import { walkWithArrows } from "../keys.js";
import { drawPiece, hexagon, label } from "./pieces.js";

const HAND = "translate(-3.8 -3.8) scale(0.9)";
const POINTS_OFFSET = 1.22; // from the centre of a line's last space

export class HexagonsBoard {
  #look;
  #spaces;
  #hand = svg("g", { class: "hand", transform: HAND });
  #points = svg("g", { class: "points" });
  #board = null;

  /** `onMove` or `onPick` takes a clicked space, and `onPoint` the one pointed at, or null. */
  constructor(look, { onMove, onPick = onMove, onPoint }) {
    this.#look = look;
    this.#spaces = look.centres.map(([x, y], space) => {
      const node = svg("g", {
        class: "space",
        transform: `translate(${x} ${y})`,
        "data-space": space,
      });
      if (onPick) assign(node, { role: "button", onclick: () => onPick(space) });
      for (const type of ["pointerenter", "focus"])
        node.addEventListener(type, () => onPoint?.(space));
      for (const type of ["pointerleave", "blur"])
        node.addEventListener(type, () => onPoint?.(null));
      return node;
    });
    this.element = svg(
      "svg",
      {
        class: "board hexagons",
        viewBox: "-4.7 -5 9.4 9.6",
        role: "group",
        "aria-label": "The board",
      },
      this.#hand,
      this.#spaces,
      this.#points,
    );
    if (onPick) walkWithArrows(this.#spaces, this.#spaces[Math.floor(this.#spaces.length / 2)]);
  }

  /** With the frame `before`, the piece just placed drops in. */
  draw({ board, move }, before = null) {
    this.#board = board;
    for (const [space, node] of this.#spaces.entries()) {
      const piece = board.pieces[space];
      const latest = space === move;
      assign(node, {
        class: classes({ space: true, empty: !piece, latest, dropped: latest && before }),
        "aria-label": `Space ${space}: ${piece ? pieceName(piece) : "empty"}`,
      });
      this.#fill(node, space, piece);
    }
    const held = board.hand && [
      label("IN HAND", [0, -1.1], "index"),
      drawPiece(this.#look, board.hand),
    ];
    this.#hand.replaceChildren(...(held ?? []));
    assign(this.#hand, {
      role: "img",
      "aria-label": `In hand: ${board.hand ? pieceName(board.hand) : "nothing"}`,
    });
    this.#points.replaceChildren(...board.paid.map((line) => this.#pointsOf(line)));
  }

  /** Writes each empty space's value on it, and shades it by how close to the best it is. */
  advise(advice, played = null) {
    const moves = advice?.moves ?? [];
    const widest = Math.max(...moves.map(({ gap }) => -gap));
    for (const [space, node] of this.#spaces.entries()) {
      if (this.#board?.pieces[space] !== null) continue;
      const move = moves.find((each) => each.move === space);
      const best = space === advice?.best;
      node.classList.toggle("best", best);
      node.classList.toggle("played", space === played);
      const worth = move && value(move.value, advice.points);
      assign(node, {
        "--heat": move ? (1 + move.gap / (widest || 1)) ** 3 : 0,
        "aria-label": `Space ${space}: empty${move ? `, worth ${worth}` : ""}${best ? ", the best" : ""}`,
      });
      const labels = move && [
        label(worth, [0, -0.02], "worth"),
        label(best ? "best" : signed(move.gap, advice.points, move.value), [0, 0.42], "gap"),
      ];
      node.querySelector(".values").replaceChildren(...(labels ?? []));
    }
  }

  /** Leaves a piece alone if it looks as it did, since laying out its numbers is slow. */
  #fill(node, space, piece) {
    const { hand, paid, broken } = this.#board;
    const fates = piece?.map((_, direction) => {
      if (broken.some(([at, along]) => at === space && along === direction)) return "broken";
      const through = (line) => line.direction === direction && line.spaces.includes(space);
      return paid.some(through) ? "paying" : "open";
    });
    const looks = String([piece, fates]);
    if (piece && node.dataset.looks === looks) return;
    node.dataset.looks = looks;
    const content = piece
      ? [drawPiece(this.#look, piece, fates)]
      : [
          svg("g", { class: "preview" }, hand && drawPiece(this.#look, hand)),
          label(space, [0, -0.56], "index"),
          svg("g", { class: "values" }),
        ];
    node.replaceChildren(
      hexagon(0.97, { class: "slot" }),
      ...content,
      hexagon(0.9, { class: "ring" }),
    );
  }

  /** A complete line's points, just past its end. */
  #pointsOf({ spaces, direction, number, points }) {
    const [stepX, stepY] = this.#look.directions[direction];
    const along = ([x, y]) => x * stepX + y * stepY;
    const [end] = spaces
      .map((space) => this.#look.centres[space])
      .sort((a, b) => along(b) - along(a));
    const [x, y] = [end[0] + POINTS_OFFSET * stepX, end[1] + POINTS_OFFSET * stepY];
    return svg(
      "g",
      { role: "img", "aria-label": `A line of ${number}s for ${points} points` },
      svg("circle", { class: "disc", cx: x, cy: y, r: 0.3, stroke: this.#look.colours[number] }),
      label(points, [x, y], "number"),
    );
  }
}
