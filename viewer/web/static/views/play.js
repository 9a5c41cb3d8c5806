// A person plays, with the agent's advice.

import { caption, dim, toolbar } from "../dom.js";
import { Table } from "../table.js";
import { View } from "./view.js";

export class Play extends View {
  #undoButton = this.button("Undo", () => this.undo(), "U");
  #bestButton = this.button("Best move", () => this.#playBest(), "B");

  constructor(room, name) {
    super(room, name);
    this.table = new Table(room, { onMove: this.queued((move) => this.#play(move)), live: true });
    const controls = toolbar(this.restartButton("New game"), this.#undoButton, this.#bestButton);
    const tools = toolbar(this.valuesSwitch(), this.recordButtons());
    this.element = this.columns(controls, [this.table.panels, tools, caption(room.kind.help)]);
  }

  async #play(move, player) {
    if (!this.game.last.legal.includes(move)) return;
    await this.game.play(move, this.room.agent, { player, advised: this.table.advised });
    this.changed();
  }

  async #playBest() {
    const advice = !this.game.last.over && (await this.table.advice());
    if (advice) await this.#play(advice.best, advice.by);
  }

  show() {
    this.table.show(this.game);
    dim(this.#undoButton, this.game.moves === 0);
    dim(this.#bestButton, this.game.last.over);
  }
}
