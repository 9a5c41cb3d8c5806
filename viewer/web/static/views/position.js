// A position from a real game, typed or clicked in.

import { assign, button, caption, card, dim, html, toolbar } from "../dom.js";
import { Game } from "../game.js";
import { Outage, Refusal } from "../notice.js";
import { recall, remember } from "../storage.js";
import { Table } from "../table.js";
import { View } from "./view.js";

const TYPING_PAUSE_MS = 250;

/** Its `game` is null while the text is no position. A palette's `choose` and `pick` give the board
 * that follows a click on a swatch or on the board, `missing` says what a board still lacks, and
 * the server judges its `text`. */
export class Position extends View {
  #board; // that the text stands for; null while typed text is unread, or has an error
  #judged = null; // the text that `game` and the message are about
  #timer = null;
  #palette;
  #message = html("p.caption.message", { id: "position-message", role: "status" });
  #text = html("textarea", {
    rows: 4,
    spellcheck: false,
    autocapitalize: "off",
    "aria-label": "The position",
    "aria-describedby": "position-message",
    oninput: () => this.#typed(),
  });
  #onward = [
    button("Play from here", () => this.#handTo("play"), null, true),
    button("Watch from here", () => this.#handTo("watch")),
  ];

  constructor(room, name) {
    super(room, name);
    const onChoose = (chosen) => this.#click((board) => palette.choose(board, chosen));
    const onPick = (cell) => this.#click((board) => palette.pick(board, cell));
    const palette = new room.kind.Palette(room.look, onChoose);
    [this.#palette, this.table] = [palette, new Table(room, { onPick })];
    [this.#text.value, this.#board] = recall(this.key, [room.example, null]);
    this.#draw();
    const clear = () => this.queue.add(() => this.#put(palette.pick(palette.empty, 0)));
    const controls = [palette.element, toolbar(this.#onward, button("Clear", clear))];
    const entry = card("Enter a position", this.#message, this.#text, caption(room.kind.format));
    this.element = this.columns(controls, [entry, this.table.panels]);
  }

  enter() {
    this.agentChanged();
  }

  /** An agent brings its rules, under which the text is read. */
  agentChanged() {
    this.#judged = null;
    this.#afterReading();
  }

  #afterReading(task) {
    this.queue.add(() => this.#read().then(task));
  }

  #handTo(view) {
    this.#afterReading(() => this.game && this.room.go(view, this.game.branch()));
  }

  #typed() {
    [this.#board, this.#judged] = [null, null];
    remember(this.key, [this.#text.value, null]);
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#afterReading(), TYPING_PAUSE_MS);
  }

  #click(change) {
    this.#afterReading(() => {
      if (this.#board) return this.#put(change(this.#board));
      throw new Refusal("the typed position has an error. Mend it, or press Clear.");
    });
  }

  #put(board) {
    [this.#text.value, this.#board, this.#judged] = [this.#palette.text(board), board, null];
    remember(this.key, [this.#text.value, board]);
    this.#afterReading();
  }

  async #read() {
    const text = this.#text.value;
    clearTimeout(this.#timer);
    if (text === this.#judged) return;
    const unready = this.#board && this.#palette.missing(this.#board);
    const { name, agent } = this.room;
    const found = unready ? null : await Game.start(name, agent, text).catch((error) => error);
    const wrong = found instanceof Error;
    if (wrong && (found instanceof Outage || !(found instanceof Refusal))) throw found;
    if (text !== this.#text.value) return this.#read();

    if (found && !wrong) this.#board = found.last.board;
    const missing = this.#board && this.#palette.missing(this.#board);
    [this.#judged, this.game] = [text, wrong || missing ? null : found];
    this.#message.textContent = wrong ? `error: ${found.message}` : (missing ?? this.#palette.help);
    assign(this.#text, { "aria-invalid": wrong });
    for (const control of this.#onward) dim(control, !this.game);
    this.#draw();
  }

  #draw() {
    const board = this.#board ?? this.#palette.empty;
    if (this.game) this.table.show(this.game);
    else this.table.sketch(board);
    this.#palette.show(board, this.table.board);
  }
}
