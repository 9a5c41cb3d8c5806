// One of the games, with the agent chosen for it and the views that have been visited.

import { KINDS } from "./kinds.js";
import { recall, remember } from "./storage.js";
import { Play } from "./views/play.js";
import { Position } from "./views/position.js";
import { Recent } from "./views/recent.js";
import { Review } from "./views/review.js";
import { Versus } from "./views/versus.js";
import { Watch } from "./views/watch.js";

const VIEWS = {
  play: Play,
  versus: Versus,
  watch: Watch,
  review: Review,
  position: Position,
  recent: Recent,
};

export class Room {
  #views = new Map();
  #agent;

  /** The first argument is the server's description of the game. */
  constructor({ name, title, listed, look, deals, agents, example }, services) {
    Object.assign(this, { name, title, listed, look, deals, agents, example, ...services });
    this.kind = KINDS[look.kind];
    const chosen = recall(this.#agentKey);
    this.#agent = agents.includes(chosen) ? chosen : agents[0];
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
    document.getElementById("agent").value = name;
  }

  /** The title of each view that this game has, by name. */
  get titles() {
    const offered = Object.entries(VIEWS).filter(([, kind]) => kind !== Versus || this.deals);
    return new Map(offered.map(([name, kind]) => [name, kind.title]));
  }

  view(name) {
    if (!this.#views.has(name)) this.#views.set(name, new VIEWS[name](this, name));
    return this.#views.get(name);
  }
}
