// A game so far, as the frames that the server sent: one for the start, and one after each move.
// The server keeps nothing between requests, so each carries what it needs from here.

import { post, postForText, Refusal, upload } from "./api.js";
import { html } from "./dom.js";

const PERSON = "a person";

function randomSeed() {
  return crypto.getRandomValues(new Uint32Array(1))[0];
}

export class Game {
  #cameAlong = null;

  constructor({ name, rules, frames, player = PERSON, seed = randomSeed() }) {
    Object.assign(this, { name, rules, player, frames, seed });
  }

  /** Under the rules of `agent`, from a typed `position` or a new deal. */
  static async start(name, agent, position = null) {
    const seed = randomSeed();
    return new Game({ ...(await post("start", { game: name, agent, seed, position })), seed });
  }

  /** A byte past the limit is enough for the server to say that a file is too large. */
  static async open(file, mostBytes) {
    const content = await file
      .slice(0, mostBytes + 1)
      .arrayBuffer()
      .catch(() => {
        throw new Refusal(`cannot read ${file.name}. Choose a record's file.`);
      });
    return new Game(await upload("open", file.name, content));
  }

  get moves() {
    return this.frames.length - 1;
  }

  get last() {
    return this.frames.at(-1);
  }

  /** A game of its own with the same draws, up to that many moves. */
  branch(moves = this.moves) {
    return new Game({ ...this, frames: this.frames.slice(0, moves + 1) });
  }

  /** A branch for the user to go on with, whose record says so. */
  forPerson(moves = this.moves) {
    const game = this.branch(moves);
    if (moves === 0 || !game.player) game.player = PERSON;
    else if (!game.player.endsWith(PERSON)) game.player += `, then ${PERSON}`;
    return game;
  }

  /** Plays `move` unless it is null, and then lets `agent` play up to `more`. If `advised`, a
   * quick agent's advice on the new position comes along. */
  async play(move, agent, { more = 0, advised = false }) {
    const { seed, moves } = this;
    const question = { ...this.#about(this.last), seed, moves, move, agent, more, advised };
    const { frames, advice } = await post("move", question);
    this.frames.push(...frames);
    this.#cameAlong = { frame: this.last, agent, advice };
  }

  /** The advice that came with the last move, if it is that agent's on that frame. */
  adviceAtHand(frame, agent) {
    const known = this.#cameAlong;
    return known?.frame === frame && known.agent === agent ? known.advice : null;
  }

  undo() {
    if (this.moves > 0) this.frames.pop();
  }

  advice(frame, agent) {
    return post("advice", { ...this.#about(frame), agent });
  }

  review(agent) {
    return post("review", { ...this.#history(), agent });
  }

  async save() {
    const download = `${this.name}-${this.last.score}.json`;
    const record = await postForText("save", this.#history());
    const href = URL.createObjectURL(new Blob([record], { type: "application/json" }));
    html("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  #origin() {
    return { game: this.name, rules: this.rules, start: this.frames[0].position };
  }

  #about({ position, score }) {
    return { ...this.#origin(), position, score };
  }

  #history() {
    const played = this.frames.slice(1);
    return {
      ...this.#origin(),
      player: this.player,
      moves: played.map((frame) => frame.move),
      draws: played.map((frame) => frame.draw),
    };
  }
}
