// A position from a real game, typed or clicked in.

import { Refusal } from "../api.js";
import { assign, button, card, columns, dim, html, toolbar } from "../dom.js";
import { Game } from "../game.js";
import { Table } from "../table.js";
import { Latest } from "../tasks.js";
import { View } from "./view.js";

const TYPING_PAUSE_MS = 250;

export class Position extends View {
  static title = "Position";
  #game = null; // null while the text is no position
  #board = null;
  #questions = new Latest();
  #timer = null;
  #palette;
  #message = html("p", { id: "position-message", class: "message", role: "status" });
  #text = html("textarea", {
    rows: 4,
    spellcheck: false,
    autocapitalize: "off",
    "aria-label": "The position",
    "aria-describedby": "position-message",
    oninput: () => this.#typed(),
  });
  #onward = [
    button("Play from here", () => this.#handTo("play"), { primary: true }),
    button("Let the agent play", () => this.#handTo("watch")),
  ];

  constructor(room) {
    super(room);
    this.#palette = new room.kind.Palette(room.look, (...edit) => this.#clicked(...edit));
    this.table = new Table(room, { onPick: (cell) => this.#palette.pick(cell) });
    this.table.board.select?.(0);
    this.#text.value = room.example;
    const clear = button("Clear", () => this.#palette.clear());
    const paletteHelp = html("p", { class: "caption" }, this.#palette.help);
    this.element = columns(
      [this.table.stage, toolbar(this.#onward, clear)],
      [
        card("Enter a position", this.#palette.element, paletteHelp, this.#text, this.#message),
        this.table.panels,
      ],
    );
  }

  enter() {
    this.#read();
  }

  #handTo(view) {
    if (this.#game) this.room.go(view, this.#game.branch());
  }

  #typed() {
    this.#questions.cancel();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#read(), TYPING_PAUSE_MS);
  }

  #clicked(board, text, cell) {
    this.#text.value = text;
    this.#board = board;
    this.table.board.draw({ board });
    this.table.board.select?.(cell);
    this.#read();
  }

  async #read() {
    const { name, agent, kind } = this.room;
    try {
      const game = await this.#questions.run(() => Game.start(name, agent, this.#text.value));
      if (!game) return;
      this.#board = game.last.board;
      this.#palette.show(this.#board);
      this.table.show(game);
      this.#settle(game, kind.format);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (this.#board) this.table.sketch(this.#board);
      this.#settle(null, `error: ${error.message}`);
    }
  }

  #settle(game, message) {
    this.#game = game;
    this.#message.textContent = message;
    assign(this.#text, { "aria-invalid": !game });
    for (const control of this.#onward) dim(control, !game);
  }
}
