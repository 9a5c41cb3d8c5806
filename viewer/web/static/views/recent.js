// The games that the browser has kept. Each opens in the view where it was left.

import { caption, card, html } from "../dom.js";
import { counted } from "../format.js";
import { Game } from "../game.js";
import { MOST_GAMES, recall, recentGames } from "../storage.js";
import { View } from "./view.js";

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export class Recent extends View {
  static title = "Recent";
  #list = html("ol", { class: "rows recent" });
  element = card(
    "Recent games",
    this.#list,
    caption(
      `This browser keeps each game at every move, and the last ${MOST_GAMES} that you left, `,
      "or as many as it has room for. Save a game to have it for good.",
    ),
  );

  enter() {
    const played = recentGames().filter(({ history }) => history.moves.length);
    this.#list.replaceChildren(...played.map((entry) => this.#row(entry)));
    if (!played.length) this.#list.append(html("li", {}, "No game has been played here yet."));
  }

  #row(entry) {
    const { history, view, title, score, over, time } = entry;
    const reopen = async () => this.room.go(view, await Game.unpack(recall(entry.id, entry)));
    const row = html(
      "button",
      { type: "button", onclick: () => this.queue.add(reopen) },
      html("span", {}, this.room.placeName(history.game, view), title ? ` · ${title}` : ""),
      html("b", {}, counted(score, "point")),
      html("small", {}, WHEN.format(time)),
      html("small", {}, `${counted(history.moves.length, "move")}${over ? "" : ", unfinished"}`),
    );
    return html("li", {}, row);
  }
}
