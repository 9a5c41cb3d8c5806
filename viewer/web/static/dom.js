// Building elements. Strings become text nodes, so nothing is ever read as markup.

// Drawn, since fonts differ in which arrows they have.
const ICONS = {
  up: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  left: "M19 12H5M11 6l-6 6 6 6",
  right: "M5 12h14M13 6l6 6-6 6",
  first: "M7 6v12M17 6l-6 6 6 6",
  last: "M17 6v12M7 6l6 6-6 6",
  close: "M6 6l12 12M18 6L6 18",
};

/** Takes a tag with its classes, as in "p.caption", then any attributes, then the children. */
function builder(namespace) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const node = document.createElementNS(namespace, tag);
    node.classList.add(...classes);
    if (children[0]?.constructor === Object) assign(node, children.shift());
    return fill(node, children);
  };
}

export const html = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");
export const byId = (id) => document.getElementById(id);

/** Replaces the children. Lists are opened, and whatever is false or missing is left out. */
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

/** Sets attributes, listeners (`onclick`), CSS variables (`--row`) and classes (`.best`). Null
 * removes an attribute. */
export function assign(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith(".")) node.classList.toggle(name.slice(1), Boolean(value));
    else if (name.startsWith("on")) node[name] = value;
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  return node;
}

/** A button that `key` presses too, while it is on the page. */
export function button(label, onclick, key = null, primary = false) {
  const attributes = { onclick, "aria-keyshortcuts": key, ".primary": primary };
  const hint = key && html("kbd", { "aria-hidden": true }, key);
  return html("button.button", attributes, html("span", label), hint);
}

export function icon(name) {
  const path = svg("path", { d: ICONS[name] });
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, path);
}

export function iconButton(name, label, onclick, key) {
  const attributes = { "aria-label": label, title: label, "aria-keyshortcuts": key, onclick };
  return html("button.button", attributes, icon(name));
}

/** Only dims it: a disabled button would lose the focus, and the keys pressed ahead of an answer. */
export const dim = (control, dimmed) => assign(control, { "aria-disabled": dimmed });
export const card = (title, ...children) => html("section.card", html("h2", title), children);
export const toolbar = (...controls) => html("div.toolbar", controls);
export const caption = (...text) => html("p.caption", text);

/** Fills a `dl` with large numbers, each under its name. One with no text is left out. */
export function showFigures(list, figures) {
  const entry = ([name, text]) =>
    text && html("div", { "data-figure": name }, html("dt", name), html("dd", text));
  fill(list, Object.entries(figures).map(entry));
}
