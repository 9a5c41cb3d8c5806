// The games that the browser has kept. Each opens in the view where it was left.

import { caption, card, fill, html } from "../dom.js";
import { counted } from "../format.js";
import { Game } from "../game.js";
import { MOST_GAMES, recall, recentGames } from "../storage.js";
import { View } from "./view.js";

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const KEPT =
  `This browser keeps each game at every move, and the last ${MOST_GAMES} that you left, ` +
  "or as many as it has room for. Save a game to have it for good.";

export class Recent extends View {
  #list = html("ol.rows.recent");
  element = card("Recent games", this.#list, caption(KEPT));

  enter() {
    const played = recentGames().filter(({ history }) => history.moves.length);
    const rows = played.map((entry) => html("li", this.#row(entry)));
    fill(this.#list, rows.length ? rows : html("li", "No game has been played here yet."));
  }

  #row(entry) {
    const { history, view, title, score, over, time } = entry;
    const reopen = async () => this.room.go(view, await Game.unpack(recall(entry.id, entry)));
    return html(
      "button",
      { onclick: () => this.queue.add(reopen) },
      html("span", this.room.placeName(history.game, view), title ? ` · ${title}` : ""),
      html("b", counted(score, "point")),
      html("small", WHEN.format(time)),
      html("small", `${counted(history.moves.length, "move")}${over ? "" : ", unfinished"}`),
    );
  }
}
