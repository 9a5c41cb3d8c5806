// A person against the agent, on one deal. The agent places each piece after the person has.

import { button, dim, html, toolbar } from "../dom.js";
import { whole } from "../format.js";
import { Game } from "../game.js";
import { remembered } from "../storage.js";
import { Table } from "../table.js";
import { recordButtons, valuesSwitch } from "./controls.js";
import { View } from "./view.js";

function verdict(yours, theirs) {
  const scores = `${whole(Math.max(yours, theirs))} to ${whole(Math.min(yours, theirs))}`;
  if (yours === theirs) return `A draw, ${scores}.`;
  return yours > theirs ? `You win, ${scores}.` : `The agent wins, ${scores}.`;
}

export class Versus extends View {
  static title = "Versus";
  #yours;
  #theirs;
  #theirTable;
  #undoButton = button(
    "Undo",
    this.queued(() => this.#undo()),
    { key: "U" },
  );
  #verdict = html("p", { class: "verdict", role: "status" });

  constructor(room) {
    super(room);
    const games = () => [this.#yours, this.#theirs];
    [this.#yours, this.#theirs] = remembered(`${room.name}/versus`, games);
    this.table = new Table(room, {
      onMove: this.queued((move) => this.#play(move)),
      advised: false,
    });
    this.#theirTable = new Table(room, { advised: false });
    const seat = (name, table, game) =>
      html(
        "section",
        { class: "seat", "aria-label": name },
        html("h2", {}, name),
        table.stage,
        toolbar(recordButtons(this, game)),
      );
    const restart = button(
      "New deal",
      this.queued(() => this.#start()),
      { key: "N", primary: true },
    );
    this.element = html(
      "div",
      { class: "versus" },
      toolbar(restart, this.#undoButton, valuesSwitch(this.table), this.#verdict),
      seat("You", this.table, () => this.#yours),
      seat("The agent", this.#theirTable, () => this.#theirs),
    );
  }

  enter() {
    this.queue.add(() => (this.#yours ? this.#answer() : this.#start()));
  }

  async #start() {
    this.#yours = await Game.start(this.room.name, this.room.agent);
    this.#theirs = this.#yours.branch();
    await this.#answer();
  }

  async #play(move) {
    if (!this.#yours?.last.legal.includes(move)) return;
    await this.#yours.play(move, this.room.agent, { advised: this.table.advised });
    await this.#answer();
  }

  async #undo() {
    if (!this.#yours?.moves) return;
    this.#yours.undo();
    this.#theirs = this.#theirs.branch(this.#yours.moves);
    await this.#answer();
  }

  /** Shows the person's board, and brings the agent's level with it. */
  async #answer() {
    const [yours, theirs] = [this.#yours, this.#theirs];
    this.table.show(yours);
    dim(this.#undoButton, yours.moves === 0);
    while (theirs.moves < yours.moves) {
      theirs.player = this.room.agent;
      await theirs.play(null, this.room.agent, { more: 1 });
    }
    this.#theirTable.show(theirs);
    this.#verdict.classList.toggle("final", yours.last.over);
    this.#verdict.textContent = yours.last.over
      ? verdict(yours.last.score, theirs.last.score)
      : "You both get the same pieces. The agent places each one after you.";
  }
}
