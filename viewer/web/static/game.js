// A game so far, as the frames that the server sent: one for the start, and one after each move.
// The server keeps nothing between requests, so each carries what it needs from here.

import { ask, request } from "./api.js";
import { html } from "./dom.js";
import { Refusal } from "./notice.js";

const randomSeed = () => crypto.getRandomValues(new Uint32Array(1))[0];

export class Game {
  #cameAlong = null;

  /** `title` is its file's name. In Versus, `rival` is the game of the agent `opponent`. `id` and
   * `stamp` name the stored game and its version. */
  constructor({ name, rules, frames, seed = randomSeed(), title, rival, opponent, id, stamp }) {
    Object.assign(this, { name, rules, frames, seed, title, rival, opponent, id, stamp });
  }

  /** Under the rules of `agent`, from a typed `position` or a new deal. */
  static async start(name, agent, position = null) {
    const seed = randomSeed();
    return new Game({ ...(await ask("start", { game: name, agent, seed, position })), seed });
  }

  /** A byte past the limit is enough for the server to say that a file is too large. */
  static async open(file, mostBytes) {
    const unread = () => {
      throw new Refusal(`cannot read ${file.name}. Choose a record's file.`);
    };
    const start = file.slice(0, mostBytes + 1);
    const route = `open?${new URLSearchParams({ name: file.name })}`;
    const opened = await request(route, await start.arrayBuffer().catch(unread));
    return new Game({ ...JSON.parse(opened), title: file.name });
  }

  static async unpack(packed) {
    const rival = packed.rival && (await Game.unpack(packed.rival));
    return new Game({ ...packed, ...(await ask("replay", packed.history)), rival });
  }

  /** With moves and draws in place of the frames, which are twenty times as large. */
  packed() {
    const { seed, title, opponent, id, stamp } = this;
    const { score, over } = this.last;
    const rival = this.rival?.packed();
    return { history: this.#history(), seed, title, rival, opponent, id, stamp, score, over };
  }

  get moves() {
    return this.frames.length - 1;
  }

  get last() {
    return this.frames.at(-1);
  }

  /** A game of its own up to that many moves. With the same `seed`, it has the same draws to come. */
  branch(moves = this.moves, seed = randomSeed()) {
    const { name, rules, frames } = this;
    return new Game({ name, rules, frames: frames.slice(0, moves + 1), seed });
  }

  copy() {
    return this.branch(this.moves, this.seed);
  }

  /** Plays the `move` of `player` unless it is null, and then lets `agent` play up to `more`. If
   * `advised`, a quick agent's advice on the new position comes along. */
  async play(move, agent, { player = "a person", more = 0, advised = false }) {
    const { seed, moves } = this;
    const question = { ...this.#about(this.last), seed, moves, move, player, agent, more, advised };
    const { frames, advice } = await ask("move", question);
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
    return ask("advice", { ...this.#about(frame), agent });
  }

  /** Of the first moves. Each call takes it further, until it is `done`. */
  review(agent) {
    return ask("review", { ...this.#history(), agent });
  }

  async save() {
    const download = `${this.name}-${this.last.score}.json`;
    const record = await request("save", JSON.stringify(this.#history()));
    const href = URL.createObjectURL(new Blob([record], { type: "application/json" }));
    html("a", { href, download }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  #about(frame) {
    const { name: game, rules, frames } = this;
    return {
      game,
      rules,
      start: frames[0].position,
      position: frame?.position,
      score: frame?.score,
    };
  }

  #history() {
    const played = this.frames.slice(1);
    const players = []; // each name, with its run of moves
    for (const { player } of played) {
      if (players.at(-1)?.[0] !== player) players.push([player, 0]);
      players.at(-1)[1] += 1;
    }
    const [moves, draws] = ["move", "draw"].map((key) => played.map((frame) => frame[key]));
    return { ...this.#about(), players, moves, draws };
  }
}
