// What the page asks of a view. Each is made on its first visit, and then keeps its state.

import { Queue } from "../tasks.js";

export class View {
  /** Its changes to its games, in the order that the user asked for them. */
  queue = new Queue();

  /** `room` is a game with the chosen agent. A subclass sets `element` and `table`. */
  constructor(room) {
    this.room = room;
  }

  /** A handler that runs `task` in its turn. */
  queued(task) {
    return (...given) => this.queue.add(() => task(...given));
  }

  /** The view is on the page now, perhaps with a game that another view handed over. */
  enter(_game) {}

  leave() {}

  agentChanged() {
    this.table.refresh();
  }
}
