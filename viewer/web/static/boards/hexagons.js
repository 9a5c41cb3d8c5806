// Take It Easy: its board, the best few spaces in order, and the palette that enters a position.
// A space is a hexagon with a flat top and a radius of 1.

import { assign, dim, fill, html, svg } from "../dom.js";
import { moveName, rating } from "../format.js";
import { palette, pointing, walkWithArrows } from "../keys.js";

const CORNERS = "1,0 0.5,0.866 -0.5,0.866 -1,0 -0.5,-0.866 0.5,-0.866";
const FATES = ["broken", "open", "paying"]; // of a stripe, from the lowest to the uppermost
const RANKED = 4;

export const help =
  "Click a space for the piece in hand, or use the arrow keys and Enter. " +
  "A line of one number from edge to edge scores that number for each of its spaces.";
export const legend = "The greener a space and the longer its bar, the better.";
export const format =
  "The 19 spaces, in order or as a hexagon, with . if empty; | and the piece in hand.";
export const speed = 1;

const nameOf = (piece) => piece?.join("-");
const holds = (pieces, name) => pieces.map(nameOf).includes(name);
const hexagon = (kind, size) =>
  svg(`polygon.${kind}`, { points: CORNERS, transform: `scale(${size})` });

/** Text is laid out at 100 times its size, since browsers round the size of very small type. */
function label(kind, text, y = 0) {
  return svg(`text.${kind}`, { transform: `translate(0 ${y}) scale(0.01)`, dy: "0.36em" }, text);
}

function badge(text, [x, y], r, stroke) {
  const disc = svg("circle.disc", { r, stroke });
  return svg("g", { transform: `translate(${x} ${y})` }, disc, label("number", text));
}

function drawPiece(look, piece, fates = ["open", "open", "open"]) {
  const towards = (direction, distance) =>
    look.directions[direction].map((part) => part * distance);
  const stripe = (number, direction) => {
    const d = `M${towards(direction, 0.866)}L${towards(direction, -0.866)}`;
    return svg(`path.stripe.${fates[direction]}`, { d, stroke: look.colours[number] });
  };
  const numbered = (number, direction) =>
    assign(badge(number, towards(direction, 0.55), 0.22, look.colours[number]), {
      class: fates[direction],
    });
  const stripes = piece.map(stripe);
  const stacked = FATES.map((fate) => stripes.filter((_, direction) => fates[direction] === fate));
  return svg("g.piece", hexagon("face", 0.97), stacked, piece.map(numbered));
}

export class Board {
  #hand = svg("g", { role: "img", transform: "translate(-3.8 -3.8) scale(0.9)" });
  #points = svg("g");
  moves = html("ol.ranking");

  /** `onMove` or `onPick` takes a clicked space, and `onPoint` the one pointed at, or null. */
  constructor(look, { onMove, onPick = onMove, onPoint }) {
    Object.assign(this, { look, onPoint });
    this.spaces = look.centres.map((centre, space) => {
      const node = svg("g.space", { transform: `translate(${centre})`, "data-space": space });
      if (onPick) assign(node, { role: "button", onclick: () => onPick(space) });
      return assign(node, pointing(onPoint, space));
    });
    const attributes = { viewBox: "-4.7 -5 9.4 9.6", role: "group", "aria-label": "The board" };
    this.element = svg("svg.board.hexagons", attributes, this.#hand, this.spaces, this.#points);
    if (onPick) walkWithArrows(this.spaces, this.spaces[Math.floor(this.spaces.length / 2)]);
  }

  /** With the frame `before`, the piece just placed drops in. */
  draw({ board: { pieces, hand, fates = [], lines = [] }, move }, before) {
    const held = () => hand && drawPiece(this.look, hand);
    for (const [space, node] of this.spaces.entries()) {
      const [piece, latest] = [pieces[space], space === move];
      assign(node, {
        class: "space",
        ".empty": !piece,
        ".latest": latest,
        ".dropped": latest && before,
      });
      assign(node, { "aria-label": `Space ${space}: ${nameOf(piece) ?? "empty"}` });
      // A piece that looks as it did is left alone, since laying out its numbers is slow.
      const looks = String([piece, fates[space]]);
      if (piece && node.dataset.looks === looks) continue;
      node.dataset.looks = looks;
      const content = piece
        ? drawPiece(this.look, piece, fates[space])
        : [svg("g.preview", held()), label("index", space, -0.56), svg("g.values")];
      fill(node, hexagon("slot", 0.97), content, hexagon("ring", 0.9));
    }
    fill(this.#hand, hand && label("index", "IN HAND", -1.1), held());
    assign(this.#hand, { "aria-label": `In hand: ${nameOf(hand) ?? "nothing"}` });
    const points = ({ number, sum, place }) => {
      const described = { role: "img", "aria-label": `A line of ${number}s for ${sum} points` };
      return assign(badge(sum, place, 0.3, this.look.colours[number]), described);
    };
    fill(this.#points, lines.map(points));
  }

  /** Writes each empty space's value on it, and shades it by how close to the best it is. */
  advise(advice, played) {
    for (const [space, node] of this.spaces.entries()) {
      if (!node.matches(".empty")) continue;
      const { classes, worth, gap, words, closeness } = rating(advice, space, played);
      const spoken = `Space ${space}: empty${words}`;
      assign(node, { ...classes, "--heat": closeness ** 3, "aria-label": spoken });
      fill(
        node.querySelector(".values"),
        worth && [label("worth", worth), label("gap", gap, 0.42)],
      );
    }
  }

  showMoves(advice, played) {
    const row = ({ move }) => {
      const { classes, worth, gap, closeness } = rating(advice, move, played);
      const meter = html("span.meter", { "--share": closeness });
      const cells = [
        html("span", moveName(move)),
        meter,
        html("b.worth", worth),
        html("small.gap", gap),
      ];
      return html("li", { ...classes, ...pointing(this.onPoint, move) }, cells);
    };
    fill(this.moves, advice?.moves.slice(0, RANKED).map(row));
  }
}

export class Palette {
  help = "Choose the piece that was drawn, then its space. Click a placed piece to take it back.";

  constructor(look, onChoose) {
    this.empty = { pieces: look.centres.map(() => null), hand: null };
    const face = (piece) => svg("svg", { viewBox: "-1 -1 2 1.9" }, drawPiece(look, piece));
    const swatches = look.pieces.map((piece) => [nameOf(piece), piece, face(piece)]);
    this.element = palette("Pieces", swatches, onChoose);
  }

  show({ pieces }) {
    for (const node of this.element.children) dim(node, holds(pieces, node.ariaLabel));
  }

  pick({ pieces, hand }, space) {
    return { pieces: pieces.with(space, hand), hand: pieces[space] };
  }

  choose(board, hand) {
    return holds(board.pieces, nameOf(hand)) ? board : { ...board, hand };
  }

  missing({ pieces, hand }) {
    return hand || pieces.every(Boolean) ? null : "Choose the piece that was drawn next.";
  }

  text({ pieces, hand }) {
    return (
      pieces.map((piece) => nameOf(piece) ?? ".").join(" ") + (hand ? ` | ${nameOf(hand)}` : "")
    );
  }
}
