// Two ways to keep slow answers in order.

import { clearNotice, report } from "./notice.js";

/** Runs every task, each after the one before: for moves, none of which may be lost. */
export class Queue {
  #last = Promise.resolve();
  #waiting = 0;

  get busy() {
    return this.#waiting > 0;
  }

  add(task) {
    this.#waiting += 1;
    const done = this.#last.then(clearNotice).then(task).catch(report);
    this.#last = Promise.allSettled([done]).then(() => {
      this.#waiting -= 1;
    });
    return this.#last;
  }
}

/** Runs one task at a time, and only the newest of those that wait: for questions about what is
 * on the screen. A task that has been overtaken gives null, whatever its outcome. */
export class Latest {
  #last = Promise.resolve();
  #turn = 0;

  cancel() {
    this.#turn += 1;
  }

  async run(task) {
    this.cancel();
    const turn = this.#turn;
    const current = () => turn === this.#turn;
    const done = this.#last.then(() => (current() ? task() : null));
    this.#last = Promise.allSettled([done]);
    await this.#last;
    return current() ? done : null;
  }
}
