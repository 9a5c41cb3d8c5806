// What the browser keeps: settings, the recent games, and which of them each view has open.
// Local storage is written at once, so a move is safe by the time that it is drawn.

import { notify } from "./notice.js";

export const MOST_GAMES = 50;
const PREFIX = "chancezero/1/"; // with the version of what is stored
const GAME = "game/";

const refused = new Map(); // by storage that is full or forbidden; it lasts as long as the page

/** Null if `use` fails, as any use of storage may. */
function attempt(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

export function recall(key, usual = null) {
  const text = () => refused.get(key) ?? localStorage.getItem(PREFIX + key);
  return attempt(() => JSON.parse(text())) ?? usual;
}

/** Whether the browser took it. */
export function remember(key, value) {
  const text = JSON.stringify(value);
  refused.set(key, text);
  return attempt(() => {
    localStorage.setItem(PREFIX + key, text);
    return refused.delete(key);
  });
}

function forget(key) {
  refused.delete(key);
  attempt(() => localStorage.removeItem(PREFIX + key));
}

/** The latest first. */
export function recentGames() {
  const stored = attempt(() => Object.keys(localStorage)) ?? [];
  const keys = new Set([...refused.keys(), ...stored.map((key) => key.replace(PREFIX, ""))]);
  const entries = [...keys].filter((key) => key.startsWith(GAME)).map((key) => recall(key));
  return entries.filter((entry) => entry?.history).sort((a, b) => b.time - a.time);
}

/** Those that no view has open, the last to be left first. */
function spareGames() {
  const isSpare = ({ id, history, view }) => recall(`${history.game}/${view}`) !== id;
  const spare = recentGames().filter(isSpare);
  return spare.sort((a, b) => b.seen - a.seen);
}

/** The game that the view had open is now the last to make way, however old its last move. */
export function markOpen(game, view) {
  const key = `${game.name}/${view}`;
  const left = recall(key) !== game.id && recall(recall(key));
  if (left) remember(left.id, { ...left, seen: Date.now() });
  remember(key, game.id);
}

/** The oldest games make way, unless even all of them are not enough. */
function squeezeIn(entry) {
  const spare = spareGames().reverse();
  for (const { id } of spare) {
    forget(id);
    if (remember(entry.id, entry)) return true;
  }
  for (const old of spare) remember(old.id, old);
  return false;
}

/** Stores the game as the one that `view` has open. */
export function keep(game, view) {
  // If another tab has played on in this game, each keeps its own.
  const isNew = !game.id || recall(game.id)?.stamp !== game.stamp;
  if (isNew) game.id = GAME + crypto.randomUUID();
  game.stamp = crypto.randomUUID();
  const entry = { ...game.packed(), view, time: Date.now(), seen: Date.now() };
  markOpen(game, view);
  if (isNew) {
    const essence = (each) => JSON.stringify([each.view, each.history, each.rival?.history]);
    const own = essence(entry);
    let count = 0;
    for (const old of spareGames()) {
      if (!old.history.moves.length || essence(old) === own || ++count > MOST_GAMES) forget(old.id);
    }
  }
  if (remember(game.id, entry) || game.unkept || squeezeIn(entry)) return;
  game.unkept = true;
  notify(keep, "The browser's storage is full or off. Save this game before you close the page.");
}
