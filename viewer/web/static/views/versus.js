// A person against the agent, on one deal. The agent places each piece after the person has.

import { assign, card, dim, html, toolbar } from "../dom.js";
import { whole } from "../format.js";
import { notify } from "../notice.js";
import { Table } from "../table.js";
import { View } from "./view.js";

function verdict(yours, theirs) {
  const scores = `${whole(Math.max(yours, theirs))} to ${whole(Math.min(yours, theirs))}`;
  if (yours === theirs) return `A draw, ${scores}.`;
  return yours > theirs ? `You win, ${scores}.` : `The agent wins, ${scores}.`;
}

export class Versus extends View {
  #theirTable;
  #undoButton = this.button("Undo", () => this.undo(), "U");
  #verdict = html("p.verdict", { role: "status" });

  constructor(room, name) {
    super(room, name);
    const onMove = this.queued((move) => this.#play(move));
    this.table = new Table(room, { onMove, advised: false });
    this.#theirTable = new Table(room, { advised: false });
    const seat = (title, table, game) => {
      const content = card(title, table.stage, toolbar(this.recordButtons(game)));
      return assign(content, { ".seat": true, "aria-label": title });
    };
    const seats = [
      seat("You", this.table),
      seat("The agent", this.#theirTable, () => this.game.rival),
    ];
    const controls = [this.restartButton("New deal"), this.#undoButton, this.valuesSwitch()];
    this.element = html("div.versus", toolbar(controls, this.#verdict), seats);
  }

  open(game) {
    game.rival ??= game.copy();
    return super.open(game);
  }

  agentChanged() {
    super.agentChanged();
    if (this.game) this.game.opponent = this.room.agent;
    this.queued(() => this.changed())();
  }

  /** A click that is no move still lets the agent catch up, as after a failure. */
  async #play(move) {
    if (this.game.last.legal.includes(move)) {
      await this.game.play(move, this.room.agent, { advised: this.table.advised });
    }
    await this.changed();
  }

  /** A deal under way keeps its opponent, whichever agent another view has used since. */
  #seatOpponent() {
    const { game, room } = this;
    if (game.moves && game.opponent !== room.agent) {
      if (room.agents.includes(game.opponent)) room.agent = game.opponent;
      else notify(this, `${game.opponent} is no longer offered, and ${room.agent} takes its seat.`);
    }
    game.opponent = room.agent;
  }

  /** Shows the person's board, and brings the agent's level with it. */
  async show() {
    const [yours, theirs] = [this.game, this.game.rival];
    if (this.element.isConnected) this.#seatOpponent();
    this.table.show(yours);
    dim(this.#undoButton, yours.moves === 0);
    while (theirs.moves > yours.moves) theirs.undo();
    try {
      while (theirs.moves < yours.moves) await theirs.play(null, yours.opponent, { more: 1 });
    } finally {
      this.keep();
      this.#theirTable.show(theirs);
      const settled = yours.last.over && theirs.last.over;
      this.#verdict.classList.toggle("final", settled);
      this.#verdict.textContent = settled
        ? verdict(yours.last.score, theirs.last.score)
        : "You both get the same pieces.";
    }
  }
}
