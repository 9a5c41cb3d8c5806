// A record, move by move, with what the agent makes of it.

import {
  assign,
  button,
  byId,
  caption,
  card,
  fill,
  html,
  iconButton,
  showFigures,
  toolbar,
} from "../dom.js";
import { counted, isZero, moveName, signed, value, whole } from "../format.js";
import { clearNotice, report } from "../notice.js";
import { Chart } from "../plots.js";
import { recall, remember } from "../storage.js";
import { Table } from "../table.js";
import { Latest } from "../tasks.js";
import { View } from "./view.js";

const TERMS =
  "Luck is what the draws brought beyond average ones, and skill is the score without it. " +
  "Cost is what the mistakes lost, counting only what exceeds the agent's own error.";
const INVITATION =
  "Open a record or a .tie log, or drop it on this page. " +
  "The other views can also send their games here.";

export class Review extends View {
  #index = 0;
  #review = null;
  #reviewer = null; // the agent that is being asked for it, or has answered in full
  #questions = new Latest();
  #title = html("span.title");
  #player = html("p.caption.player");
  #progress = html("progress", { "aria-label": "Moves reviewed" });
  #summary = html("dl.figures");
  #chart = new Chart().scrub((index) => this.#go(index));
  #chartCaption = caption();
  #comment = html("p.comment", { role: "status" });
  #mistakes = html("ol.rows.mistakes");
  #slider = html("input", { type: "range", "aria-label": "Moves played" });
  #opened;

  constructor(room, name) {
    super(room, name);
    this.table = new Table(room);
    this.#slider.oninput = () => this.#go(this.#slider.valueAsNumber);
    const open = (primary) => button("Open a record", () => byId("chooser").click(), "O", primary);
    const transport = html(
      "div.row",
      iconButton("first", "The start", () => this.#go(0), "Home"),
      iconButton("left", "A move back", () => this.#go(this.#index - 1), "ArrowLeft"),
      this.#slider,
      iconButton("right", "A move on", () => this.#go(this.#index + 1), "ArrowRight"),
      iconButton("last", "The end", () => this.#go(this.game.moves), "End"),
    );
    const actions = toolbar(
      button("Next mistake", () => this.#nextMistake(), "M"),
      button("Play from here", () => room.go("play", this.game.branch(this.#index))),
    );
    const save = this.button("Save", () => this.game.save());
    const facts = [this.#player, this.#summary, this.#progress, this.#chart.element];
    const summary = [card(this.#title, facts, this.#chartCaption), toolbar(open(false), save)];
    const side = [summary, card("Costliest moves", this.#mistakes), this.table.panels];
    this.#opened = this.columns([transport, this.#comment, actions], side);
    const heading = html("h2.title", "See where a game was won and lost");
    this.element = html(
      "div",
      html("section.invitation", heading, caption(INVITATION), open(true)),
    );
  }

  /** With no game, it keeps to its invitation. */
  start() {}

  /** At its end, or where it was left. */
  open(game) {
    const [id, index] = recall(`${this.key}/move`, []);
    this.#index = id && id === game.id ? index : game.moves;
    this.#reviewer = null;
    this.#title.textContent = game.title ?? "A game from this page";
    assign(this.#slider, { max: game.moves });
    this.element.replaceChildren(this.#opened);
    return super.open(game);
  }

  /** The server remembers how far it has come. */
  leave() {
    this.#questions.cancel();
    this.#reviewer = null;
  }

  agentChanged() {
    if (this.game) this.show();
  }

  async #ask() {
    const [game, agent] = [this.game, this.room.agent];
    if (this.#reviewer === agent || !this.element.isConnected) return;
    this.#reviewer = agent;
    clearNotice(this);
    this.#showReview(null);
    try {
      while (!this.#review?.done) {
        const review = await this.#questions.run(() => game.review(agent));
        if (!review) return;
        this.#showReview(review);
      }
    } catch (error) {
      this.#reviewer = null;
      this.#chartCaption.textContent = "The review stopped before the end of the game.";
      report(this, error, () => this.#ask());
    }
  }

  #describe(review) {
    const moves = counted(this.game.moves, "move");
    if (!review?.done) return `Reviewed ${whole(review?.costs.length ?? 0)} of ${moves}…`;
    const marks = review.mistakes.length ? "Dots are mistakes." : "The agent finds no mistake.";
    return `The line is ${review.meaning}. ${marks} ${review.points ? TERMS : ""}`;
  }

  #showReview(review) {
    const { last, moves } = this.game;
    const count = review?.costs.length ?? 0;
    const beside = Math.max(last.score, review?.values[0]);
    // Rows that stay as they are keep the focus, and a click that has begun.
    const same = JSON.stringify(review?.mistakes) === JSON.stringify(this.#review?.mistakes);
    this.#review = review;
    this.#player.textContent = review?.player ? `Played by ${review.player}` : "";
    this.#chartCaption.textContent = this.#describe(review);
    assign(this.#progress, { max: moves, value: count, hidden: review?.done ? "" : null });
    this.#chart.element.hidden = !review;
    if (review) this.#chart.show([...review.values.entries()], review.mistakes, moves);
    const split = review?.done && review.points;
    showFigures(this.#summary, {
      Total: whole(last.score),
      Skill: split && value(review.skill, true, beside),
      Luck: split && signed(review.luck, true, beside),
      Cost: split && value(review.cost, true, beside),
      "Best moves": count > 0 && `${Math.floor((100 * review.agreed) / count)}%`,
    });
    const rows = review?.mistakes.map((each) => html("li", this.#mistakeRow(each)));
    if (!same) fill(this.#mistakes, rows);
    this.#mistakes.parentNode.hidden = !rows?.length;
    this.#annotate();
  }

  #mistakeRow({ index, cost }) {
    const [played, best] = [this.game.frames[index + 1].move, this.#review.best[index]];
    return html(
      "button",
      { "data-index": index, onclick: () => this.#go(index) },
      html("span", `Move ${whole(index + 1)}`),
      html("span", `${moveName(best)}, not ${moveName(played)}`),
      html("b", signed(-cost, this.#review.points, this.#review.values[index])),
    );
  }

  #nextMistake() {
    const places = (this.#review?.mistakes ?? []).map(({ index }) => index).sort((a, b) => a - b);
    this.#go(places.find((index) => index > this.#index) ?? places[0] ?? this.#index);
  }

  #go(wanted) {
    const index = Math.min(Math.max(wanted, 0), this.game.moves);
    if (index === this.#index) return;
    this.#index = index;
    remember(`${this.key}/move`, [this.game.id, index]);
    this.show();
  }

  show() {
    this.#ask();
    this.#slider.value = this.#index;
    this.table.show(this.game, this.#index);
    this.#annotate();
  }

  #annotate() {
    this.#chart.point(this.#index / (this.game.moves || 1));
    fill(this.#comment, this.#commentary());
    for (const row of this.#mistakes.querySelectorAll("button")) {
      assign(row, { "aria-current": Number(row.dataset.index) === this.#index });
    }
  }

  #commentary() {
    const next = this.game.frames[this.#index + 1];
    if (!next) return [this.game.last.over ? "The game is over." : "The record ends here."];
    const played = [`Move ${whole(this.#index + 1)} was `, html("b", moveName(next.move))];
    if (!(this.#index < this.#review?.costs.length)) return [...played, "."];
    const { costs, best, points, values } = this.#review;
    if (best[this.#index] === next.move) return [...played, ", and none is clearly better."];
    const better = html("b", moveName(best[this.#index]));
    const cost = value(costs[this.#index], points, values[this.#index]);
    if (isZero(cost)) return [...played, ", which is all but as good as ", better, "."];
    return [...played, `, which cost ${cost}. Better was `, better, "."];
  }
}
