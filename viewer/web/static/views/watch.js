// The agent plays, at a chosen speed.

import { assign, button, card, columns, dim, html, toolbar } from "../dom.js";
import { whole } from "../format.js";
import { Game } from "../game.js";
import { Table } from "../table.js";
import { recordButtons } from "./controls.js";
import { View } from "./view.js";

const SPEEDS = [0.5, 1, 2, 4, 8, 15, 30, 100, 300, 1000]; // moves a second
const MOST_PICTURES = 15; // a second; a higher speed skips positions

export class Watch extends View {
  static title = "Watch";
  #game = null;
  #running = false;
  #timer = null;
  #runButton = button("Play", () => this.#run(!this.#running), { key: "Space", primary: true });
  #stepButton = button("Step", () => this.#byHand(() => this.#advance(1)), { key: "S" });
  #undoButton = button("Undo", () => this.#byHand(() => this.#undo()), { key: "U" });
  #speedText = html("output", { "aria-hidden": true });
  #slider;

  constructor(room) {
    super(room);
    this.table = new Table(room, { live: true });
    this.#slider = html("input", {
      type: "range",
      max: SPEEDS.length - 1,
      value: SPEEDS.indexOf(room.kind.speed),
      "aria-label": "Speed",
      oninput: () => this.#speedChanged(),
    });
    const restart = button(
      "New game",
      this.queued(() => this.#start()),
      { key: "N" },
    );
    const takeOver = () => this.#game && room.go("play", this.#game.forPerson());
    this.element = columns(
      [this.table.stage, toolbar(this.#runButton, this.#stepButton, this.#undoButton, restart)],
      [
        card("Speed", html("div", { class: "speed" }, this.#slider, this.#speedText)),
        this.table.panels,
        toolbar(
          button("Take over", this.queued(takeOver)),
          recordButtons(this, () => this.#game),
        ),
      ],
    );
    this.#speedChanged();
  }

  enter(game) {
    this.queue.add(() => (game || !this.#game ? this.#start(game) : this.#show()));
  }

  leave() {
    this.#run(false);
  }

  get #speed() {
    return SPEEDS[this.#slider.valueAsNumber];
  }

  #speedChanged() {
    const count = this.#speed === 1 ? "1 move" : `${whole(this.#speed)} moves`;
    this.#speedText.value =
      this.#speed < 1 ? `a move in ${1 / this.#speed} seconds` : `${count} a second`;
    assign(this.#slider, { "aria-valuetext": this.#speedText.value });
  }

  async #start(given) {
    this.#game = given ?? (await Game.start(this.room.name, this.room.agent));
    this.#show();
    this.#run(this.element.isConnected);
  }

  #run(running) {
    this.#running = running && this.#game?.last.over === false;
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
      throw error;
    }
    if (this.#game.last.over) this.#run(false);
    this.#schedule(begun);
  }

  #byHand(task) {
    this.#run(false);
    if (this.#game) this.queue.add(task);
  }

  /** The first move is the one shown as best, which a second search might not repeat. */
  async #advance(moves) {
    const advice = !this.#game.last.over && (await this.table.advice());
    if (!advice) return;
    this.#game.player = this.room.agent;
    await this.#game.play(advice.best, this.room.agent, { more: moves - 1, advised: true });
    this.#show();
  }

  #undo() {
    this.#game.undo();
    this.#show();
  }

  #show() {
    this.table.show(this.#game);
    for (const control of [this.#runButton, this.#stepButton]) dim(control, this.#game.last.over);
    dim(this.#undoButton, this.#game.moves === 0);
  }
}
