// Entering a position by clicks. A palette edits the board that it was last shown, and hands the
// result to `onEdit` both to be drawn and as text, which the server then judges.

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
  #side;
  #onEdit;
  #tiles;
  #cell = 0;

  constructor(look, onEdit) {
    this.#side = look.side;
    this.#onEdit = onEdit;
    this.#tiles = Array(look.side ** 2).fill(0);
    const swatches = Object.keys(look.tiles).map((value) =>
      swatch(value, () => this.#put(Number(value)), tileFace(look, value)),
    );
    const blank = swatch("empty", () => this.#put(0), html("div", { class: "cell" }));
    this.element = palette("tiles-to-place", [blank, ...swatches]);
  }

  show(board) {
    this.#tiles = [...board.tiles];
  }

  pick(cell) {
    this.#cell = cell;
    this.#edited();
  }

  clear() {
    this.#tiles.fill(0);
    this.pick(0);
  }

  #put(value) {
    this.#tiles[this.#cell] = value;
    this.pick((this.#cell + 1) % this.#tiles.length);
  }

  #edited() {
    const row = (_, at) => this.#tiles.slice(at * this.#side, (at + 1) * this.#side).join(" ");
    const text = Array.from({ length: this.#side }, row).join("\n");
    this.#onEdit({ tiles: [...this.#tiles] }, text, this.#cell);
  }
}

export class PiecePalette {
  help =
    "Choose the piece that was drawn, then its space. A click on a placed piece takes it back.";
  #onEdit;
  #swatches;
  #pieces;
  #hand = null;

  constructor(look, onEdit) {
    this.#onEdit = onEdit;
    this.#pieces = look.centres.map(() => null);
    this.#swatches = look.pieces.map((piece) =>
      swatch(pieceName(piece), () => this.#take(piece), pieceIcon(look, piece)),
    );
    this.element = palette("pieces-to-place", this.#swatches);
  }

  show({ pieces, hand }) {
    [this.#pieces, this.#hand] = [[...pieces], hand];
    for (const node of this.#swatches) dim(node, this.#placed(node.ariaLabel));
  }

  pick(space) {
    [this.#pieces[space], this.#hand] = [this.#hand, this.#pieces[space]];
    this.#edited();
  }

  clear() {
    this.#pieces.fill(null);
    this.#hand = null;
    this.#edited();
  }

  #placed(name) {
    return this.#pieces.some((piece) => piece && pieceName(piece) === name);
  }

  #take(piece) {
    if (this.#placed(pieceName(piece))) return;
    this.#hand = piece;
    this.#edited();
  }

  #edited() {
    const words = this.#pieces.map((piece) => (piece ? pieceName(piece) : "."));
    if (this.#hand) words.push("|", pieceName(this.#hand));
    const board = { pieces: this.#pieces, hand: this.#hand, paid: [], broken: [] };
    this.show(board);
    this.#onEdit(board, words.join(" "));
  }
}
