// A record, move by move, with what the agent makes of it.

import { assign, button, card, columns, html, iconButton, toolbar } from "../dom.js";
import { moveName, signed, value, whole } from "../format.js";
import { icon } from "../icons.js";
import { report } from "../notice.js";
import { Chart } from "../panels/chart.js";
import { Figures } from "../panels/figures.js";
import { Table } from "../table.js";
import { Latest } from "../tasks.js";
import { View } from "./view.js";

export class Review extends View {
  static title = "Review";
  #game = null;
  #index = 0;
  #review = null;
  #reviewer = null; // the agent that was asked for it
  #questions = new Latest();
  #player = html("p", { class: "player" });
  #summary = new Figures();
  #chart = new Chart((index) => this.#go(index));
  #chartCaption = html("p", { class: "caption" });
  #comment = html("p", { class: "comment", role: "status" });
  #mistakes = html("ol", { class: "mistakes" });
  #mistakesCard = card("Costliest moves", this.#mistakes);
  #slider = html("input", {
    type: "range",
    "aria-label": "Moves played",
    oninput: () => this.#go(this.#slider.valueAsNumber),
  });
  #opened;

  constructor(room) {
    super(room);
    this.table = new Table(room);
    const open = (primary) =>
      button("Open a record", () => room.chooseRecord(), { key: "O", primary });
    const step = (name, label, key, index) =>
      iconButton(icon(name), label, () => this.#go(index()), key);
    const transport = html(
      "div",
      { class: "transport" },
      step("first", "The start", "Home", () => 0),
      step("previous", "A move back", "ArrowLeft", () => this.#index - 1),
      this.#slider,
      step("next", "A move on", "ArrowRight", () => this.#index + 1),
      step("last", "The end", "End", () => this.#game.moves),
    );
    const actions = toolbar(
      open(false),
      button("Next mistake", () => this.#nextMistake(), { key: "M" }),
      button("Play from here", () => room.go("play", this.#game.forPerson(this.#index))),
      button(
        "Save",
        this.queued(() => this.#game.save()),
      ),
    );
    this.#opened = columns(
      [this.table.stage, transport, this.#comment, actions],
      [
        card(
          "The game",
          this.#player,
          this.#summary.element,
          this.#chart.element,
          this.#chartCaption,
        ),
        this.#mistakesCard,
        this.table.panels,
      ],
    );
    const invitation = html(
      "section",
      { class: "invitation" },
      html("h2", {}, "See where a game was won and lost"),
      html(
        "p",
        {},
        "Open a record or a .tie log, or drop it on this page. ",
        "The other views can also send their games here.",
      ),
      open(true),
    );
    this.element = html("div", {}, invitation);
  }

  enter(game) {
    if (game) {
      this.#game = game;
      this.#reviewer = null;
      this.#index = 0;
      this.#player.textContent = game.player && `Played by ${game.player}`;
      assign(this.#slider, { max: game.moves });
      this.element.replaceChildren(this.#opened);
    }
    this.agentChanged();
  }

  agentChanged() {
    if (!this.#game) return;
    if (this.#reviewer !== this.room.agent) this.#ask().catch(report);
    this.#show();
  }

  async #ask() {
    const [game, agent] = [this.#game, this.room.agent];
    this.#reviewer = agent;
    this.#showReview(null, `The agent is going through ${whole(game.moves)} moves…`);
    try {
      const review = await this.#questions.run(() => game.review(agent));
      if (!review) return;
      const marks = review.mistakes.length ? "Dots are mistakes." : "The agent finds no mistake.";
      this.#showReview(review, `The line is ${review.meaning}. ${marks}`);
    } catch (error) {
      this.#reviewer = null;
      this.#showReview(null, "The agent could not review this game.");
      throw error;
    }
  }

  #showReview(review, caption) {
    this.#review = review;
    this.#chartCaption.textContent = caption;
    this.#chart.element.hidden = !review;
    if (review) this.#chart.show("The value", [...review.values.entries()], review.mistakes);
    const { last, moves } = this.#game;
    this.#summary.show({
      Total: whole(last.score),
      ...(review?.points && { Skill: value(review.skill), Luck: signed(review.luck) }),
      ...(review && moves > 0 && { "Best moves": `${Math.floor((100 * review.agreed) / moves)}%` }),
    });
    const mistakes = review?.mistakes ?? [];
    this.#mistakes.replaceChildren(...mistakes.map((mistake) => this.#mistakeRow(mistake)));
    this.#mistakesCard.hidden = mistakes.length === 0;
    this.#annotate();
  }

  #mistakeRow({ index, cost }) {
    const [played, best] = [this.#game.frames[index + 1].move, this.#review.best[index]];
    const row = html(
      "button",
      { type: "button", "data-index": index, onclick: () => this.#go(index) },
      html("span", {}, `Move ${whole(index + 1)}`),
      html("span", {}, `${moveName(best)}, not ${moveName(played)}`),
      html("b", {}, signed(-cost, this.#review.points, this.#review.values[index])),
    );
    return html("li", {}, row);
  }

  #nextMistake() {
    const places = (this.#review?.mistakes ?? []).map(({ index }) => index).sort((a, b) => a - b);
    this.#go(places.find((index) => index > this.#index) ?? places[0] ?? this.#index);
  }

  #go(wanted) {
    const index = Math.min(Math.max(wanted, 0), this.#game.moves);
    if (index === this.#index) return;
    this.#index = index;
    this.#show();
  }

  #show() {
    this.#slider.value = this.#index;
    this.table.show(this.#game, this.#index);
    this.#annotate();
  }

  #annotate() {
    this.#chart.point(this.#index);
    this.#comment.replaceChildren(...this.#commentary());
    for (const row of this.#mistakes.querySelectorAll("button")) {
      assign(row, { "aria-current": Number(row.dataset.index) === this.#index });
    }
  }

  #commentary() {
    const next = this.#game.frames[this.#index + 1];
    if (!next) return [this.#game.last.over ? "The game is over." : "The record ends here."];
    const played = [`Move ${whole(this.#index + 1)} was `, html("b", {}, moveName(next.move))];
    if (!this.#review) return [...played, "."];
    const { costs, best, points, values } = this.#review;
    if (best[this.#index] === next.move) return [...played, ", and the agent knows none better."];
    const better = html("b", {}, moveName(best[this.#index]));
    const cost = value(costs[this.#index], points, values[this.#index]);
    return [...played, `, which cost ${cost}. Better was `, better, "."];
  }
}
