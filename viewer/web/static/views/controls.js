// The controls that several views have.

import { assign, button, html } from "../dom.js";

export function valuesSwitch(table) {
  const toggle = () => {
    table.advised = !table.advised;
    assign(control, { "aria-pressed": table.advised });
  };
  const control = button("Show values", toggle, { key: "V" });
  assign(control, { "aria-pressed": table.advised });
  return control;
}

/** Saving and reviewing whichever game `game()` gives when the user asks. */
export function recordButtons(view, game) {
  const ifStarted = (task) => view.queued(() => game() && task(game()));
  return [
    button(
      "Review",
      ifStarted((played) => view.room.go("review", played.branch())),
    ),
    button(
      "Save",
      ifStarted((played) => played.save()),
    ),
  ];
}

export function help(text) {
  return html("p", { class: "help" }, text);
}
