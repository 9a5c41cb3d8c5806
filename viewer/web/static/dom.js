// Building elements. Strings become text nodes, so nothing is ever read as markup.

function filled(node, attributes, children) {
  assign(node, attributes);
  node.append(...children.flat().filter((child) => child !== null));
  return node;
}

export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

export function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Sets attributes, listeners (`onclick`) and CSS variables (`--row`). Null removes an attribute. */
export function assign(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === null) node.removeAttribute(name);
    else if (name.startsWith("on")) node[name] = value;
    else if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
}

/** The names whose values are true, for a `class` attribute. */
export function classes(flags) {
  return Object.keys(flags)
    .filter((name) => flags[name])
    .join(" ");
}

/** A button that `key` presses too, while it is on the page. */
export function button(label, onclick, { key = null, primary = false } = {}) {
  return html(
    "button",
    {
      type: "button",
      class: classes({ button: true, primary }),
      "aria-keyshortcuts": key,
      onclick,
    },
    html("span", {}, label),
    key && html("kbd", { "aria-hidden": true }, key),
  );
}

export function iconButton(icon, label, onclick, key) {
  const attributes = { "aria-label": label, title: label, "aria-keyshortcuts": key, onclick };
  return html("button", { type: "button", class: "button square", ...attributes }, icon);
}

/** Only dims it: a disabled button would lose the focus, and the keys pressed ahead of an answer. */
export function dim(control, dimmed) {
  control.setAttribute("aria-disabled", dimmed);
}

export function card(title, ...children) {
  return html("section", { class: "card" }, html("h2", {}, title), ...children);
}

export function toolbar(...controls) {
  return html("div", { class: "toolbar" }, ...controls);
}

export function caption(...text) {
  return html("p", { class: "caption" }, ...text);
}

/** A view. The `table` and its `controls` fit on any screen together, and `side` may scroll. */
export function columns(name, table, controls, side) {
  return html(
    "div",
    { class: `columns ${name}` },
    html("div", { class: "stage" }, table, html("div", { class: "controls" }, controls)),
    html("div", { class: "side" }, side),
  );
}
