// The page: shows the view that the address names, as in #2048/play, and opens records.

import { ask } from "./api.js";
import { byId, fill, html } from "./dom.js";
import { Game } from "./game.js";
import { listenForShortcuts } from "./keys.js";
import { clearNotice, clearNotices, report } from "./notice.js";
import { Room } from "./room.js";
import { Latest } from "./tasks.js";

const openings = new Latest();
let setup;
let rooms;
let view;

function placeName(game, viewName) {
  const room = rooms.find(({ name }) => name === game);
  return `${room?.titles.get(viewName) ?? viewName} · ${room?.title ?? game}`;
}

function go(viewName, game) {
  history.pushState(null, "", `#${game.name}/${viewName}`);
  show(game);
  scrollTo(0, 0);
}

function show(game) {
  const [roomName, wanted] = location.hash.slice(1).split("/");
  const room = rooms.find(({ name }) => name === roomName) ?? rooms[0];
  room.listed = true;
  clearNotices();
  view?.leave();
  view = room.view(room.titles.has(wanted) ? wanted : "play");
  drawHeader(room);
  fill(byId("view"), view.element);
  view.enter(game);
}

function drawHeader(room) {
  const focused = document.querySelector("nav :focus-visible")?.parentElement;
  const link = (to, name, title) => {
    const current = to === room && name === view.name ? "page" : null;
    return html("a", { href: `#${to.name}/${name}`, "aria-current": current }, title);
  };
  const games = rooms.map((each) => each.listed && link(each, view.name, each.title));
  const views = [...room.titles].map(([name, title]) => link(room, name, title));
  const agents = room.agents.map((name) => html("option", { value: name }, name));
  fill(byId("games"), games);
  fill(byId("views"), views);
  fill(byId("agent"), agents).value = room.agent;
  focused?.querySelector("[aria-current]").focus();
  document.title = `${placeName(room.name, view.name)} · chancezero`;
}

function openRecord(file) {
  clearNotice(openings);
  openings
    .run(() => Game.open(file, setup.most_record_bytes))
    .then((game) => game && go("review", game))
    .catch((error) => report(openings, error, () => openRecord(file)));
}

function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  if (event.type === "drop") openRecord(event.dataTransfer.files[0]);
}

async function start() {
  try {
    setup = await ask("setup");
  } catch (error) {
    return report(start, error, start);
  }
  rooms = setup.games.map((game) => new Room({ ...game, go, placeName }));
  addEventListener("hashchange", () => show());
  addEventListener("dragover", onDrag);
  addEventListener("drop", onDrag);
  listenForShortcuts(() => view.queue.busy);
  byId("chooser").onchange = ({ target }) => {
    openRecord(target.files[0]);
    target.value = ""; // or the same file, once mended, would be no change
  };
  byId("agent").onchange = ({ target }) => {
    view.room.agent = target.value;
    view.agentChanged();
  };
  show();
}

start();
