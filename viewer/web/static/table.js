// One position with its score and the agent's advice: what every view shows.

import { assign, caption, card, fill, html, showFigures } from "./dom.js";
import { moveName, whole } from "./format.js";
import { clearNotice, report } from "./notice.js";
import { distribution, Trend } from "./plots.js";
import { Latest } from "./tasks.js";

export class Table {
  #figures = html("dl.figures");
  #status = html("p.status", { role: "status" });
  #meaning = caption();
  #distribution = html("div");
  #trend = new Trend();
  #questions = new Latest();
  #game = null;
  #frame = null;
  #index = 0;
  #advice = null; // for the frame that is shown, or until that arrives for the one before
  #answer = null; // the promise of this frame's advice, once it has been asked for
  #pointed = null;

  /** `onMove` takes a move that the user made, and `onPick` a cell that the user chose. A game
   * that is `live` gets a plot of its course, unless the agent has a distribution to show. After
   * a change to `advised`, it wants a `refresh`. */
  constructor(room, { onMove, onPick, advised = true, live = false } = {}) {
    Object.assign(this, { room, advised, live });
    this.board = new room.kind.Board(room.look, {
      onMove,
      onPick,
      onPoint: (move) => this.#point(move),
    });
    const scoreboard = html("div.scoreboard", this.#figures, this.#status);
    this.stage = html("div.table", scoreboard, this.board.element);
    const values = assign(card("The agent's values", this.board.moves, this.#meaning), {
      ".moves": true,
    });
    this.panels = html(
      "div.advice",
      { hidden: "" },
      values,
      this.#distribution,
      this.#trend.element,
    );
  }

  /** The game after `index` moves. One move on from what is shown, it moves there. */
  show(game, index = game.moves) {
    const frame = game.frames[index];
    const before = game.frames[index - 1] === this.#frame ? this.#frame : null;
    [this.#game, this.#frame, this.#index] = [game, frame, index];
    this.board.draw(frame, before);
    this.#status.textContent = frame.over ? "The game is over" : "";
    assign(this.stage, { "data-position": frame.position });
    this.panels.hidden = false;
    this.refresh();
  }

  /** Until the next position is shown. */
  remark(text) {
    this.#status.textContent ||= text;
  }

  /** A board that is no position, such as one that is half entered. */
  sketch(board) {
    this.#questions.cancel();
    [this.#game, this.#frame, this.#advice] = [null, null, null];
    this.board.draw({ board });
    this.board.advise(null);
    showFigures(this.#figures, { Score: "–" });
    this.#status.textContent = "";
    assign(this.stage, { "data-position": null });
    this.panels.hidden = true;
  }

  /** Asks again, as when the agent has changed. */
  refresh() {
    if (!this.#frame) return;
    this.#questions.cancel();
    this.#answer = null;
    clearNotice(this);
    if (!this.advised || this.#frame.over) return this.#draw(null);
    const known = this.#game.adviceAtHand(this.#frame, this.room.agent);
    this.#answer = known && Promise.resolve(known);
    if (known) return this.#draw(known);
    // The panels keep their last values meanwhile, and fade if the wait is long enough to notice.
    this.board.advise(null);
    this.#showFigures();
    assign(this.panels, { "aria-busy": true });
    this.advice().catch((error) => report(this, error, () => this.refresh()));
  }

  /** For the frame that is shown. Null if another is shown by the time it comes. */
  advice() {
    this.#answer ??= this.#ask();
    return this.#answer;
  }

  async #ask() {
    const [game, frame] = [this.#game, this.#frame];
    try {
      const advice = await this.#questions.run(() => game.advice(frame, this.room.agent));
      if (advice && this.advised) this.#draw(advice);
      return advice;
    } catch (error) {
      this.#answer = null;
      this.#draw(null);
      throw error;
    }
  }

  #draw(advice) {
    this.#advice = advice;
    const played = this.#game.frames[this.#index + 1]?.move;
    this.board.advise(advice, played);
    this.board.showMoves(advice, played, this.#frame.legal);
    this.#point(this.#pointed);
    if (this.live) this.#drawTrend(advice);
    this.#meaning.textContent = this.#explain(advice);
    this.#showFigures();
    assign(this.panels, { "aria-busy": false, "data-best": advice && moveName(advice.best) });
  }

  #point(move) {
    this.#pointed = move;
    fill(this.#distribution, this.#advice?.edges && distribution(this.#advice, move));
  }

  #drawTrend(advice) {
    const [trend, { over, score }] = [this.#trend, this.#frame];
    if (advice) trend.add(this.#game, this.#index, advice.edges ? null : advice.expected);
    else if (over && !trend.element.hidden) trend.add(this.#game, this.#index, score);
    else trend.element.hidden = true;
  }

  #explain(advice) {
    if (this.#frame.over) return "No move is left.";
    if (!this.advised) return "Hidden, so that the choice is yours.";
    if (!advice) return "The agent did not answer.";
    const caveat = advice.cut_short ? "The search was cut short by --seconds. " : "";
    return `${caveat}A move's value is ${advice.meaning}. ${this.room.kind.legend}`;
  }

  #showFigures() {
    const expected = this.#advice?.expected ?? null;
    const facts = { Score: whole(this.#frame.score), Moves: whole(this.#index) };
    showFigures(this.#figures, { ...facts, Expected: expected !== null && whole(expected) });
  }
}
