// The agent plays, at a chosen speed.

import { assign, button, dim, html, toolbar } from "../dom.js";
import { counted } from "../format.js";
import { report } from "../notice.js";
import { recall, remember } from "../storage.js";
import { Table } from "../table.js";
import { View } from "./view.js";

const SPEEDS = [0.5, 1, 2, 4, 8, 15, 30, 100, 300, 1000]; // moves a second
const MOST_PICTURES = 15; // a second; a higher speed skips positions

export class Watch extends View {
  #running = false;
  #timer = null;
  #runButton = button("Play", () => this.#run(!this.#running), "Space", true);
  #stepButton = button("Step", () => this.#byHand(() => this.#advance(1)), "S");
  #undoButton = button("Undo", () => this.#byHand(() => this.undo()), "U");
  #speedText = html("output", { "aria-hidden": true });
  #slider = html("input", { type: "range", max: SPEEDS.length - 1, "aria-label": "Speed" });

  constructor(room, name) {
    super(room, name);
    this.table = new Table(room, { live: true });
    this.#slider.value = recall(`${this.key}/speed`, SPEEDS.indexOf(room.kind.speed));
    this.#slider.oninput = () => this.#speedChanged();
    const restart = this.restartButton("New game", false);
    const takeOver = this.button("Take over", () => room.go("play", this.game.copy()));
    const buttons = toolbar(this.#runButton, this.#stepButton, this.#undoButton, restart);
    const side = [this.table.panels, toolbar(takeOver, this.recordButtons())];
    this.element = this.columns([buttons, html("div.row", this.#slider, this.#speedText)], side);
    this.#speedChanged();
  }

  leave() {
    this.#run(false);
  }

  get #speed() {
    return SPEEDS[this.#slider.valueAsNumber];
  }

  #speedChanged() {
    remember(`${this.key}/speed`, this.#slider.valueAsNumber);
    const count = counted(this.#speed, "move");
    this.#speedText.value =
      this.#speed < 1 ? `a move in ${1 / this.#speed} seconds` : `${count} a second`;
    assign(this.#slider, { "aria-valuetext": this.#speedText.value });
  }

  /** A game that comes back from storage waits, paused. */
  async open(game) {
    const isNew = !game.id;
    await super.open(game);
    this.#run(isNew && this.element.isConnected);
  }

  #run(running) {
    this.#running = running && this.game?.last.over === false;
    this.#runButton.firstChild.textContent = this.#running ? "Pause" : "Play";
    this.#schedule(performance.now());
  }

  /** Sets the one timer, for the next picture after the one that was begun at `since`. */
  #schedule(since) {
    clearTimeout(this.#timer);
    if (!this.#running) return;
    const moves = Math.ceil(this.#speed / MOST_PICTURES);
    const delay = since + (1000 * moves) / this.#speed - performance.now();
    this.#timer = setTimeout(() => this.queue.add(() => this.#tick(moves)), delay);
  }

  async #tick(moves) {
    if (!this.#running) return;
    const begun = performance.now();
    try {
      await this.#advance(moves);
    } catch (error) {
      this.#run(false);
      report(this.queue, error, () => this.#run(true));
    }
    if (this.game.last.over) this.#run(false);
    this.#schedule(begun);
  }

  #byHand(task) {
    this.#run(false);
    this.queued(() => this.#run(false))(); // a new game that is on its way starts to run
    this.queued(task)();
  }

  /** The first move is the one shown as best, which a second search might not repeat. */
  async #advance(moves) {
    const advice = !this.game.last.over && (await this.table.advice());
    if (!advice) return;
    const options = { player: advice.by, more: moves - 1, advised: true };
    await this.game.play(advice.best, this.room.agent, options);
    this.changed();
  }

  show() {
    this.table.show(this.game);
    for (const control of [this.#runButton, this.#stepButton]) dim(control, this.game.last.over);
    dim(this.#undoButton, this.game.moves === 0);
  }
}
