// A person plays, with the agent's advice.

import { button, columns, dim, toolbar } from "../dom.js";
import { Game } from "../game.js";
import { remembered } from "../storage.js";
import { Table } from "../table.js";
import { help, recordButtons, valuesSwitch } from "./controls.js";
import { View } from "./view.js";

export class Play extends View {
  static title = "Play";
  #game;
  #abandoned = null; // the game before this one, which undo brings back
  #undoButton = button(
    "Undo",
    this.queued(() => this.#undo()),
    { key: "U" },
  );
  #bestButton = button(
    "Best move",
    this.queued(() => this.#playBest()),
    { key: "B" },
  );

  constructor(room) {
    super(room);
    [this.#game] = remembered(`${room.name}/play`, () => [this.#game]);
    this.table = new Table(room, { onMove: this.queued((move) => this.#play(move)), live: true });
    const restart = button(
      "New game",
      this.queued(() => this.#start()),
      { key: "N", primary: true },
    );
    this.element = columns(
      [this.table.stage, toolbar(restart, this.#undoButton, this.#bestButton)],
      [
        this.table.panels,
        toolbar(
          valuesSwitch(this.table),
          recordButtons(this, () => this.#game),
        ),
        help(room.kind.help),
      ],
    );
  }

  enter(game) {
    this.queue.add(() => (game || !this.#game ? this.#start(game) : this.#show()));
  }

  async #start(given) {
    const game = given ?? (await Game.start(this.room.name, this.room.agent));
    if (this.#game?.moves) this.#abandoned = this.#game;
    this.#game = game;
    this.#show();
  }

  async #play(move) {
    if (!this.#game?.last.legal.includes(move)) return;
    await this.#game.play(move, this.room.agent, { advised: this.table.advised });
    this.#show();
  }

  async #playBest() {
    if (this.#game && !this.#game.last.over) await this.#play((await this.table.advice())?.best);
  }

  #undo() {
    if (this.#game?.moves) this.#game.undo();
    else if (this.#abandoned) [this.#game, this.#abandoned] = [this.#abandoned, null];
    else return;
    this.#show();
  }

  #show() {
    this.table.show(this.#game);
    dim(this.#undoButton, this.#game.moves === 0 && !this.#abandoned);
    dim(this.#bestButton, this.#game.last.over);
  }
}
