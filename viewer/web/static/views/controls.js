// The controls that several views have.

import { button } from "../dom.js";
import { recall, remember } from "../storage.js";

export function valuesSwitch({ table, key }) {
  const set = (advised) => {
    table.advised = advised;
    control.firstChild.textContent = advised ? "Hide values" : "Show values";
  };
  const toggle = () => {
    set(!table.advised);
    remember(`${key}/values`, table.advised);
  };
  const control = button("", toggle, { key: "V" });
  set(recall(`${key}/values`, table.advised));
  return control;
}

/** Saving and reviewing whichever game `game()` gives when the user asks. */
export function recordButtons(view, game = () => view.game) {
  return [
    view.button("Review", () => view.room.go("review", game().copy())),
    view.button("Save", () => game().save()),
  ];
}
