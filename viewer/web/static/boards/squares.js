// 2048: its board, its four moves with their values, and the palette that enters a position.

import { assign, dim, fill, html, icon } from "../dom.js";
import { rating } from "../format.js";
import { palette, pointing, walkWithArrows } from "../keys.js";

const KEYS = { up: "ArrowUp W", right: "ArrowRight D", down: "ArrowDown S", left: "ArrowLeft A" };
const SWIPE_PIXELS = 24;

export const help =
  "Slide the tiles with the arrow keys, with W A S D, or with a swipe. Equal tiles merge.";
export const legend = "The board's green bar marks the best one.";
export const format = "The rows from the top, with 0 for an empty cell.";
export const speed = 4; // moves a second, at which an agent starts to play

function tileFace(look, value, text = String(value)) {
  const [colour, ink] = look.tiles[value] ?? Object.values(look.tiles).at(-1);
  const style = { "--fill": colour, "--ink": ink, "--digits": Math.max(text.length, 2) };
  return html("div.tile", style, text);
}

/** Calls `onSwipe` with a direction as soon as a drag is long enough, and once a drag. */
function listenForSwipes(element, onSwipe) {
  let start = null;
  element.classList.add("swipeable");
  element.onpointerdown = (event) => {
    if (!event.isPrimary || event.button !== 0) return;
    start = event;
    element.setPointerCapture(event.pointerId);
  };
  element.onpointermove = (event) => {
    if (event.pointerId !== start?.pointerId || !event.buttons) return;
    const [x, y] = [event.clientX - start.clientX, event.clientY - start.clientY];
    if (Math.hypot(x, y) < SWIPE_PIXELS) return;
    start = null;
    if (Math.abs(x) > Math.abs(y)) onSwipe(x < 0 ? "left" : "right");
    else onSwipe(y < 0 ? "up" : "down");
  };
  element.onlostpointercapture = () => {
    start = null;
  };
}

/** Each position is drawn afresh, so a move may cut the last one's slide short. */
export class Board {
  #tiles = html("div.tiles", { "aria-hidden": true });
  moves = html("div.arrows");

  /** `onMove` takes a direction. With `onPick`, the cells are buttons. */
  constructor(look, { onMove, onPick, onPoint }) {
    this.look = look;
    const cell = (_, at) =>
      html("div.cell", onPick && { role: "button", onclick: () => onPick(at) });
    this.cells = Array.from({ length: look.side ** 2 }, cell);
    const attributes = { role: onPick ? "group" : "img", "--side": look.side };
    this.element = html(
      "div.board.squares",
      attributes,
      html("div.cells", this.cells),
      this.#tiles,
    );
    if (onMove) listenForSwipes(this.element, onMove);
    if (onPick) walkWithArrows(this.cells);
    for (const [move, keys] of Object.entries(KEYS)) {
      const arrow = onMove
        ? html("button.arrow", { "aria-keyshortcuts": keys, onclick: () => onMove(move) })
        : html("div.arrow", { role: "img" });
      fill(arrow, icon(move), html("b.worth"), html("small.gap"));
      this.moves.append(assign(arrow, { "--move": move, ...pointing(onPoint, move) }));
    }
  }

  /** With the frame `before`, the tiles slide from there. */
  draw({ board, slides }, before) {
    const tiles = board.tiles.map((value, cell) => {
      if (!value || !before) return value > 0 && this.#tile(value, cell, "");
      const sources = slides.filter(([, to]) => to === cell).map(([from]) => from);
      if (sources.length < 2)
        return this.#tile(value, cell, sources.length ? "sliding" : "new", ...sources);
      const halves = sources.map((from) => this.#tile(value / 2, cell, "sliding spent", from));
      return [halves, this.#tile(value, cell, "merged")];
    });
    fill(this.#tiles, tiles);
    const names = board.tiles.map((value) => value || "empty");
    assign(this.element, { "aria-label": `The board, row by row: ${names.join(", ")}` });
    for (const [cell, node] of this.cells.entries()) {
      const [row, column] = this.#place(cell);
      assign(node, { "aria-label": `Row ${row}, column ${column}: ${names[cell]}` });
    }
  }

  /** Lights the edge that the best move slides to. */
  advise(advice) {
    const turns = Object.keys(KEYS).indexOf(advice?.best) / 4;
    assign(this.element, { ".advised": advice, "--turns": `${turns}turn` });
  }

  showMoves(advice, played, legal) {
    for (const [at, move] of Object.keys(KEYS).entries()) {
      const [node, rated] = [this.moves.children[at], rating(advice, move, played)];
      fill(node.querySelector(".worth"), rated.worth);
      fill(node.querySelector(".gap"), rated.gap);
      dim(
        assign(node, { ...rated.classes, "aria-label": move + rated.words }),
        !legal.includes(move),
      );
    }
  }

  /** From 1. */
  #place(cell) {
    return [Math.floor(cell / this.look.side) + 1, (cell % this.look.side) + 1];
  }

  #tile(value, cell, kind, from = cell) {
    const [[row, column], [fromRow, fromColumn]] = [this.#place(cell), this.#place(from)];
    const way = { "--rows-back": fromRow - row, "--columns-back": fromColumn - column };
    const place = { class: `tile ${kind}`, "--place": `${row} / ${column}` };
    return assign(tileFace(this.look, value), { ...place, ...way });
  }
}

export class Palette {
  help = "Choose a cell on the board, then its tile.";
  #cell = 0; // that the next tile goes to

  constructor(look, onChoose) {
    this.side = look.side;
    this.empty = { tiles: Array(look.side ** 2).fill(0) };
    const face = (value) => tileFace(look, value, value > 9999 ? `${value / 1024}K` : value);
    const swatches = Object.keys(look.tiles).map((value) => [value, Number(value), face(value)]);
    this.element = palette("Tiles", [["empty", 0, html("div.cell")], ...swatches], onChoose);
  }

  show(_, { cells }) {
    for (const [cell, node] of cells.entries()) assign(node, { ".chosen": cell === this.#cell });
  }

  pick(board, cell) {
    this.#cell = cell;
    return board;
  }

  choose({ tiles }, value) {
    return this.pick({ tiles: tiles.with(this.#cell, value) }, (this.#cell + 1) % tiles.length);
  }

  missing({ tiles }) {
    return tiles.some(Boolean) ? null : this.help;
  }

  text({ tiles }) {
    return tiles
      .map((tile, at) => tile + ((at + 1) % this.side ? " " : "\n"))
      .join("")
      .trim();
  }
}
