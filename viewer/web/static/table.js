// One position with its score and the agent's advice: what every view shows.

import { assign, card, html } from "./dom.js";
import { moveName, whole } from "./format.js";
import { report } from "./notice.js";
import { Distribution } from "./panels/distribution.js";
import { Figures } from "./panels/figures.js";
import { Latest } from "./tasks.js";

export class Table {
  #room;
  #figures = new Figures();
  #status = html("p", { class: "status", role: "status" });
  #meaning = html("p", { class: "caption" });
  #moves;
  #distribution = new Distribution();
  #questions = new Latest();
  #game = null;
  #frame = null;
  #index = 0;
  #advice = null; // for the frame that is shown, or until that arrives for the one before
  #answer = null; // the promise of this frame's advice, once it has been asked for
  #pointed = null;
  #advised;

  /** `onMove` takes a move that the user made, and `onPick` a cell that the user chose. */
  constructor(room, { onMove, onPick, advised = true } = {}) {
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
    this.panels = html("div", { class: "advice" }, values, this.#distribution.element);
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
    if (!this.#advised || this.#frame.over) {
      this.#draw(null);
      return;
    }
    // The panels keep their last values meanwhile, and fade if the wait is long enough to notice.
    this.board.advise(null);
    this.#showFigures();
    assign(this.panels, { "aria-busy": true });
    this.advice().catch(report);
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
    this.#meaning.textContent = advice ? `${advice.meaning}.` : this.#whyNoValues();
    this.#showFigures();
    assign(this.panels, { "aria-busy": false, "data-best": advice && moveName(advice.best) });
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
