// The one place where a failure is shown.

import { Refusal } from "./api.js";
import { html, iconButton } from "./dom.js";
import { icon } from "./icons.js";

const notice = document.getElementById("notice");

export function clearNotice() {
  notice.replaceChildren();
}

/** Anything but a refusal is a bug, and goes on to the console. */
export function report(error) {
  if (!(error instanceof Refusal)) throw error;
  notice.replaceChildren(
    html("p", {}, `error: ${error.message}`),
    iconButton(icon("close"), "Dismiss", clearNotice, "Escape"),
  );
}
