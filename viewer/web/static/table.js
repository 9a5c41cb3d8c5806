// One position with its score and the agent's advice: what every view shows.

import { assign, caption, card, html } from "./dom.js";
import { moveName, whole } from "./format.js";
import { clearNotice, report } from "./notice.js";
import { Distribution } from "./panels/distribution.js";
import { Figures } from "./panels/figures.js";
import { Trend } from "./panels/trend.js";
import { Latest } from "./tasks.js";

export class Table {
  #room;
  #figures = new Figures();
  #status = html("p", { class: "status", role: "status" });
  #meaning = caption();
  #moves;
  #distribution = new Distribution();
  #trend = new Trend();
  #questions = new Latest();
  #game = null;
  #frame = null;
  #index = 0;
  #advice = null; // for the frame that is shown, or until that arrives for the one before
  #answer = null; // the promise of this frame's advice, once it has been asked for
  #pointed = null;
  #advised;
  #live;

  /** `onMove` takes a move that the user made, and `onPick` a cell that the user chose. A game
   * that is `live` gets a plot of its course, unless the agent has a distribution to show. */
  constructor(room, { onMove, onPick, advised = true, live = false } = {}) {
    this.#live = live;
    this.#room = room;
    this.#advised = advised;
    const onPoint = (move) => {
      this.#pointed = move;
      this.#distribution.show(this.#advice, move);
    };
    this.board = new room.kind.Board(room.look, { onMove, onPick, onPoint });
    this.#moves = new room.kind.Moves({ onMove, onPoint });
    const top = html("div", { class: "scoreboard" }, this.#figures.element, this.#status);
    this.stage = html("div", { class: "table" }, top, this.board.element);
    const values = card("The agent's values", this.#moves.element, this.#meaning);
    values.classList.add("values-card");
    this.panels = html(
      "div",
      { class: "advice" },
      values,
      this.#distribution.element,
      this.#trend.element,
    );
    this.#distribution.show(null);
    this.panels.hidden = true;
  }

  get advised() {
    return this.#advised;
  }

  set advised(advised) {
    this.#advised = advised;
    this.refresh();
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
    this.#figures.show({ Score: "–" });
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
    if (!this.#advised || this.#frame.over) {
      this.#draw(null);
      return;
    }
    const known = this.#game.adviceAtHand(this.#frame, this.#room.agent);
    if (known) {
      this.#answer = Promise.resolve(known);
      this.#draw(known);
      return;
    }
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
      const advice = await this.#questions.run(() => game.advice(frame, this.#room.agent));
      if (advice && this.#advised) this.#draw(advice);
      return advice;
    } catch (error) {
      this.#answer = null;
      this.#draw(null);
      throw error;
    }
  }

  #draw(advice) {
    this.#advice = advice;
    const played = this.#game.frames[this.#index + 1]?.move ?? null;
    this.board.advise(advice, played);
    this.#moves.show(this.#frame, advice, played);
    this.#distribution.show(advice, this.#pointed);
    if (this.#live) this.#drawTrend(advice);
    this.#meaning.textContent = advice ? this.#explain(advice) : this.#whyNoValues();
    this.#showFigures();
    assign(this.panels, { "aria-busy": false, "data-best": advice && moveName(advice.best) });
  }

  #drawTrend(advice) {
    if (advice) this.#trend.add(this.#game, this.#index, advice.edges ? null : advice.expected);
    else if (this.#frame.over) this.#trend.end(this.#game, this.#index, this.#frame.score);
    else this.#trend.element.hidden = true;
  }

  #explain({ meaning, cut_short: cutShort }) {
    const caveat = cutShort ? "The search was cut short by --seconds. " : "";
    return `${caveat}A move's value is ${meaning}. ${this.#room.kind.legend}`;
  }

  #whyNoValues() {
    if (this.#frame.over) return "No move is left.";
    return this.#advised ? "The agent did not answer." : "Hidden, so that the choice is yours.";
  }

  #showFigures() {
    const expected = this.#advice?.expected ?? null;
    this.#figures.show({
      Score: whole(this.#frame.score),
      Moves: whole(this.#index),
      ...(expected !== null && { Expected: whole(expected) }),
    });
  }
}
