// What each kind of board is made of, by the name that the server gives it.

import { HexagonsBoard } from "./boards/hexagons.js";
import { SquaresBoard } from "./boards/squares.js";
import { Arrows } from "./panels/arrows.js";
import { PiecePalette, TilePalette } from "./panels/palettes.js";
import { Ranking } from "./panels/ranking.js";

export const KINDS = {
  squares: {
    Board: SquaresBoard,
    Moves: Arrows,
    Palette: TilePalette,
    help: "Slide the tiles with the arrow keys, with W A S D, or with a swipe. Equal tiles merge.",
    legend: "The board's green bar marks the best one.",
    format: "The rows from the top, with 0 for an empty cell.",
    speed: 4, // moves a second, at which an agent starts to play
  },
  hexagons: {
    Board: HexagonsBoard,
    Moves: Ranking,
    Palette: PiecePalette,
    help:
      "Click a space for the piece in hand, or use the arrow keys and Enter. " +
      "A line of one number from edge to edge scores that number for each of its spaces.",
    legend: "The greener a space and the longer its bar, the better.",
    format: "The 19 spaces, in order or as a hexagon, with . if empty; | and the piece in hand.",
    speed: 1,
  },
};
