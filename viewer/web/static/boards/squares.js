// The board of 2048. Each position is drawn afresh, so a move may cut the last one's slide short.

import { assign, html } from "../dom.js";
import { walkWithArrows } from "../keys.js";
import { listenForSwipes } from "./swipes.js";

export function tileFace(look, value, attributes = {}, text = String(value)) {
  const [fill, ink] = look.tiles[value] ?? Object.values(look.tiles).at(-1);
  const digits = Math.max(text.length, 2);
  const face = { class: "tile", "--fill": fill, "--ink": ink, "--digits": digits };
  return html("div", { ...face, ...attributes }, text);
}

export class SquaresBoard {
  #look;
  #cells;
  #tiles = html("div", { class: "tiles", "aria-hidden": true });

  /** `onMove` takes a swipe's direction. With `onPick`, the cells are buttons. */
  constructor(look, { onMove, onPick }) {
    this.#look = look;
    this.#cells = Array.from({ length: look.side ** 2 }, (_, cell) =>
      html("div", {
        class: "cell",
        ...(onPick && { role: "button", onclick: () => onPick(cell) }),
      }),
    );
    this.element = html(
      "div",
      { class: "board squares", role: onPick ? "group" : "img", "--side": look.side },
      html("div", { class: "cells" }, this.#cells),
      this.#tiles,
    );
    assign(this.element, { "--board": look.board, "--cell": look.cell });
    if (onMove) listenForSwipes(this.element, onMove);
    if (onPick) walkWithArrows(this.#cells);
  }

  /** With the frame `before`, the tiles slide from there. */
  draw({ board, slides }, before = null) {
    const arrivals = (cell) => slides.filter(([, to]) => to === cell).map(([from]) => from);
    const tiles = board.tiles.flatMap((value, cell) => {
      if (value === 0) return [];
      if (!before) return this.#tile(value, cell, "tile");
      const sources = arrivals(cell);
      if (sources.length === 0) return this.#tile(value, cell, "tile new");
      if (sources.length === 1) return this.#tile(value, cell, "tile sliding", sources[0]);
      const halves = sources.map((from) =>
        this.#tile(before.board.tiles[from], cell, "tile sliding spent", from),
      );
      return [...halves, this.#tile(value, cell, "tile merged")];
    });
    this.#tiles.replaceChildren(...tiles);
    this.#describe(board.tiles);
  }

  /** Lights the edge that the best move slides to. */
  advise(advice) {
    assign(this.element, { "data-best": advice?.best ?? null });
  }

  select(chosen) {
    for (const [cell, node] of this.#cells.entries())
      node.classList.toggle("chosen", cell === chosen);
  }

  #place(cell) {
    return [Math.floor(cell / this.#look.side), cell % this.#look.side];
  }

  #tile(value, cell, kind, from = cell) {
    const [[row, column], [fromRow, fromColumn]] = [this.#place(cell), this.#place(from)];
    return tileFace(this.#look, value, {
      class: kind,
      "--row": row + 1,
      "--column": column + 1,
      "--rows-back": fromRow - row,
      "--columns-back": fromColumn - column,
    });
  }

  #describe(tiles) {
    const names = tiles.map((value) => value || "empty");
    assign(this.element, { "aria-label": `The board, row by row: ${names.join(", ")}` });
    for (const [cell, node] of this.#cells.entries()) {
      const [row, column] = this.#place(cell);
      assign(node, { "aria-label": `Row ${row + 1}, column ${column + 1}: ${names[cell]}` });
    }
  }
}
