// Keeps a person's games through a reload of the tab.

import { Game } from "./game.js";

const VERSION = 1; // of what is stored: a frame's fields

/** Gives the games stored under `name`, and will store `games()` when the page is left. */
export function remembered(name, games) {
  const key = `${VERSION}/${name}`;
  addEventListener("pagehide", () => {
    try {
      sessionStorage.removeItem(key);
      sessionStorage.setItem(key, JSON.stringify(games().filter(Boolean)));
    } catch {
      // Storage is full or forbidden, and the reload starts a new game.
    }
  });
  try {
    return JSON.parse(sessionStorage.getItem(key) ?? "[]").map((fields) => new Game(fields));
  } catch {
    return [];
  }
}
