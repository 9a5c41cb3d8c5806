// One of the games, with the agent chosen for it and the views that have been visited.

import * as hexagons from "./boards/hexagons.js";
import * as squares from "./boards/squares.js";
import { byId } from "./dom.js";
import { recall, remember } from "./storage.js";
import { Play } from "./views/play.js";
import { Position } from "./views/position.js";
import { Recent } from "./views/recent.js";
import { Review } from "./views/review.js";
import { Versus } from "./views/versus.js";
import { Watch } from "./views/watch.js";

const VIEWS = [Play, Versus, Watch, Review, Position, Recent];

export class Room {
  #views = new Map();
  #agent;

  /** `game` is the server's description of it, with the page's `go` and `placeName`. */
  constructor(game) {
    Object.assign(this, game, {
      title: game.look.title,
      kind: { squares, hexagons }[game.look.kind],
    });
    const offered = VIEWS.filter((kind) => kind !== Versus || game.deals);
    this.titles = new Map(offered.map(({ name }) => [name.toLowerCase(), name]));
    const chosen = recall(this.#agentKey);
    this.#agent = game.agents.includes(chosen) ? chosen : game.agents[0];
  }

  /** A command line that names another agent gets that one, whatever was chosen before. */
  get #agentKey() {
    return `${this.name}/agent/${this.agents[0]}`;
  }

  get agent() {
    return this.#agent;
  }

  set agent(name) {
    this.#agent = name;
    remember(this.#agentKey, name);
    byId("agent").value = name;
  }

  view(name) {
    const Kind = VIEWS.find((kind) => kind.name === this.titles.get(name));
    if (!this.#views.has(name)) this.#views.set(name, new Kind(this, name));
    return this.#views.get(name);
  }
}
