// Two ways to keep slow answers in order.

import { clearNotice, report } from "./notice.js";

/** Runs every task, each after the one before: for moves, none of which may be lost. A failure
 * drops those behind it, which were meant for a position that did not come. */
export class Queue {
  #last = Promise.resolve();
  #waiting = 0;
  #failures = 0;

  get busy() {
    return this.#waiting > 0;
  }

  add(task) {
    this.#waiting += 1;
    const failures = this.#failures;
    const done = this.#last.then(async () => {
      if (failures !== this.#failures) return;
      clearNotice(this);
      try {
        await task();
      } catch (error) {
        this.#failures += 1;
        report(this, error, () => this.add(task));
      }
    });
    done.catch(reportError);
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
