// A row of large numbers, each under its name.

import { html } from "../dom.js";

export class Figures {
  element = html("dl", { class: "figures" });

  /** `figures` maps names to text. */
  show(figures) {
    const entry = ([name, text]) =>
      html("div", { "data-figure": name }, html("dt", {}, name), html("dd", {}, text));
    this.element.replaceChildren(...Object.entries(figures).map(entry));
  }
}
