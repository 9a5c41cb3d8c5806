// One of the games, with the agent chosen for it and the views that have been visited.

import { KINDS } from "./kinds.js";
import { Play } from "./views/play.js";
import { Position } from "./views/position.js";
import { Review } from "./views/review.js";
import { Versus } from "./views/versus.js";
import { Watch } from "./views/watch.js";

const VIEWS = { play: Play, versus: Versus, watch: Watch, review: Review, position: Position };

export class Room {
  #views = new Map();

  /** The first argument is the server's description of the game. */
  constructor({ name, title, listed, look, deals, agents, example }, { go, chooseRecord }) {
    Object.assign(this, { name, title, listed, look, deals, agents, example, chooseRecord });
    this.kind = KINDS[look.kind];
    [this.agent] = agents;
    this.go = (view, game) => go(name, view, game);
  }

  /** The title of each view that this game has, by name. */
  get titles() {
    const offered = Object.entries(VIEWS).filter(([, kind]) => kind !== Versus || this.deals);
    return new Map(offered.map(([name, kind]) => [name, kind.title]));
  }

  view(name) {
    if (!this.#views.has(name)) this.#views.set(name, new VIEWS[name](this));
    return this.#views.get(name);
  }
}
