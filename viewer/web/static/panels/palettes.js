// Entering a position by clicks. A palette's `choose` and `pick` each give the board that follows a
// click on a swatch or on the board. The server then judges that board's `text`.

import { pieceIcon } from "../boards/pieces.js";
import { tileFace } from "../boards/squares.js";
import { dim, html } from "../dom.js";
import { pieceName } from "../format.js";
import { walkWithArrows } from "../keys.js";

function palette(kind, swatches) {
  walkWithArrows(swatches);
  return html("div", { class: `palette ${kind}`, role: "group", "aria-label": kind }, swatches);
}

function swatch(name, onclick, face) {
  return html("button", { type: "button", class: "swatch", "aria-label": name, onclick }, face);
}

export class TilePalette {
  help = "Choose a cell on the board, then its tile.";
  cell = 0; // that the next tile goes to
  #side;

  constructor(look, onChoose) {
    this.#side = look.side;
    this.empty = { tiles: Array(look.side ** 2).fill(0) };
    const face = (value) => tileFace(look, value, {}, value > 9999 ? `${value / 1024}K` : value);
    const swatches = Object.keys(look.tiles).map((value) =>
      swatch(value, () => onChoose(Number(value)), face(value)),
    );
    const blank = swatch("empty", () => onChoose(0), html("div", { class: "cell" }));
    this.element = palette("tiles-to-place", [blank, ...swatches]);
  }

  pick(board, cell) {
    this.cell = cell;
    return board;
  }

  choose({ tiles }, value) {
    return this.pick({ tiles: tiles.with(this.cell, value) }, (this.cell + 1) % tiles.length);
  }

  /** What to do next, if the board is not yet a position. */
  missing({ tiles }) {
    return tiles.some(Boolean) ? null : this.help;
  }

  text({ tiles }) {
    const row = (_, at) => tiles.slice(at * this.#side, (at + 1) * this.#side).join(" ");
    return Array.from({ length: this.#side }, row).join("\n");
  }
}

function holds(pieces, name) {
  return pieces.some((piece) => piece && pieceName(piece) === name);
}

export class PiecePalette {
  help = "Choose the piece that was drawn, then its space. Click a placed piece to take it back.";
  #swatches;

  constructor(look, onChoose) {
    this.empty = { pieces: look.centres.map(() => null), hand: null, paid: [], broken: [] };
    this.#swatches = look.pieces.map((piece) =>
      swatch(pieceName(piece), () => onChoose(piece), pieceIcon(look, piece)),
    );
    this.element = palette("pieces-to-place", this.#swatches);
  }

  show({ pieces }) {
    for (const node of this.#swatches) dim(node, holds(pieces, node.ariaLabel));
  }

  pick({ pieces, hand }, space) {
    return { ...this.empty, pieces: pieces.with(space, hand), hand: pieces[space] };
  }

  choose(board, hand) {
    return holds(board.pieces, pieceName(hand)) ? board : { ...board, hand };
  }

  missing({ pieces, hand }) {
    return hand || pieces.every(Boolean) ? null : "Choose the piece that was drawn next.";
  }

  text({ pieces, hand }) {
    const words = pieces.map((piece) => (piece ? pieceName(piece) : "."));
    return [...words, ...(hand ? ["|", pieceName(hand)] : [])].join(" ");
  }
}
