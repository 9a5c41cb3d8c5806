// What the page asks of a view. Each is made on its first visit, and then keeps its state.

import { button, html } from "../dom.js";
import { Game } from "../game.js";
import { keep, markOpen, recall, remember } from "../storage.js";
import { Queue } from "../tasks.js";

export class View {
  /** Its changes to its game, in the order that the user asked for them. */
  queue = new Queue();
  game = null;

  /** `room` is a game with the chosen agent. A subclass sets `element` and `table`, and has
   * `show()`. */
  constructor(room, name) {
    this.room = room;
    this.name = name;
    this.key = `${room.name}/${name}`; // in storage
  }

  /** A handler that runs `task` in its turn, if there is a game by then. */
  queued(task) {
    return (...given) => this.queue.add(() => this.game && task(...given));
  }

  button(label, task, key = null) {
    return button(label, this.queued(task), key);
  }

  restartButton(label, primary = true) {
    return button(label, () => this.queue.add(() => this.start()), "N", primary);
  }

  valuesSwitch() {
    const { table, key } = this;
    const label = () => (table.advised ? "Hide values" : "Show values");
    const toggle = () => {
      table.advised = !table.advised;
      remember(`${key}/values`, table.advised);
      control.firstChild.textContent = label();
      table.refresh();
    };
    table.advised = recall(`${key}/values`, table.advised);
    const control = button(label(), toggle, "V");
    return control;
  }

  /** Reviewing and saving whichever game `game()` gives when the user asks. */
  recordButtons(game = () => this.game) {
    const review = () => this.room.go("review", game().copy());
    return [this.button("Review", review), this.button("Save", () => game().save())];
  }

  /** The table and its `controls` fit on any screen together, and the `side` may scroll. */
  columns(controls, side) {
    const stage = html("div.stage", this.table.stage, html("div.controls", controls));
    return html(`div.columns.${this.name}`, stage, html("div.side", side));
  }

  /** The view is on the page now, perhaps with a game that another view handed over. */
  enter(given) {
    this.queue.add(async () => {
      if (given) return this.open(given);
      if (this.game) return this.show();
      const kept = recall(recall(this.key));
      return kept ? this.open(await Game.unpack(kept)) : this.start();
    });
  }

  leave() {}

  async start() {
    await this.open(await Game.start(this.room.name, this.room.agent));
  }

  async open(game) {
    const left = this.game?.moves && this.game.id !== game.id;
    this.game = game;
    if (game.id) markOpen(game, this.name);
    else this.keep();
    await this.show();
    if (left) this.table.remark("The last game is in Recent");
  }

  keep() {
    keep(this.game, this.name);
  }

  /** After each move or undo. */
  changed() {
    this.keep();
    return this.show();
  }

  undo() {
    this.game.undo();
    return this.changed();
  }

  agentChanged() {
    this.table?.refresh();
  }
}
