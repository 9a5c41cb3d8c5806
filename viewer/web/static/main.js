// The page: shows the view that the address names, as in #2048/play, and opens records.

import { get } from "./api.js";
import { html } from "./dom.js";
import { Game } from "./game.js";
import { listenForShortcuts } from "./keys.js";
import { clearNotice, clearNotices, report } from "./notice.js";
import { Room } from "./room.js";
import { Latest } from "./tasks.js";

const byId = (id) => document.getElementById(id);

class Page {
  #rooms;
  #room = null;
  #view = null;
  #mostBytes;
  #openings = new Latest();

  constructor({ games, most_record_bytes: mostBytes }) {
    this.#mostBytes = mostBytes;
    const services = {
      go: (view, game) => this.#go(view, game),
      placeName: (game, view) => this.#placeName(game, view),
      chooseRecord: () => this.#chooseRecord(),
    };
    this.#rooms = games.map((game) => new Room(game, services));
    addEventListener("hashchange", () => this.#show());
    listenForShortcuts(() => this.#view.queue.busy);
    byId("agent").onchange = ({ target }) => {
      this.#room.agent = target.value;
      this.#view.agentChanged();
    };
    this.#listenForDrops();
    this.#show();
  }

  #placeName(game, view) {
    const room = this.#rooms.find(({ name }) => name === game);
    return `${room?.titles.get(view) ?? view} · ${room?.title ?? game}`;
  }

  #go(view, game) {
    history.pushState(null, "", `#${game.name}/${view}`);
    this.#show(game);
    scrollTo(0, 0);
  }

  #show(game) {
    const [roomName, wanted] = location.hash.slice(1).split("/");
    const room = this.#rooms.find(({ name }) => name === roomName) ?? this.#rooms[0];
    const viewName = room.titles.has(wanted) ? wanted : "play";
    room.listed = true;
    clearNotices();
    this.#view?.leave();
    [this.#room, this.#view] = [room, room.view(viewName)];
    this.#drawHeader(room, viewName);
    byId("view").replaceChildren(this.#view.element);
    this.#view.enter(game);
  }

  #drawHeader(room, viewName) {
    const focused = document.querySelector("nav :focus-visible")?.parentElement;
    const link = (to, view, title) => {
      const current = to === room && view === viewName ? "page" : null;
      return html("a", { href: `#${to.name}/${view}`, "aria-current": current }, title);
    };
    const listed = this.#rooms.filter((each) => each.listed);
    byId("games").replaceChildren(...listed.map((each) => link(each, viewName, each.title)));
    byId("views").replaceChildren(
      ...[...room.titles].map(([name, title]) => link(room, name, title)),
    );
    focused?.querySelector("[aria-current]").focus();
    byId("agent").replaceChildren(
      ...room.agents.map((name) => html("option", { value: name }, name)),
    );
    byId("agent").value = room.agent;
    document.title = `${this.#placeName(room.name, viewName)} · chancezero`;
  }

  #listenForDrops() {
    const ifFiles = (handle) => (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      handle?.(event.dataTransfer.files[0]);
    };
    addEventListener("dragover", ifFiles());
    addEventListener(
      "drop",
      ifFiles((file) => this.#open(file)),
    );
  }

  #chooseRecord() {
    const chooser = byId("chooser");
    chooser.value = ""; // or the same file, once mended, would be no change
    chooser.onchange = () => this.#open(chooser.files[0]);
    chooser.click();
  }

  #open(file) {
    clearNotice(this);
    this.#openings
      .run(() => Game.open(file, this.#mostBytes))
      .then((game) => game && this.#go("review", game))
      .catch((error) => report(this, error, () => this.#open(file)));
  }
}

function load() {
  get("setup")
    .then((setup) => new Page(setup))
    .catch((error) => report(load, error, load));
}

load();
