// Numbers and moves as the page writes them.

const LOCALE = "en-US";
const WHOLE = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const TENTHS = new Intl.NumberFormat(LOCALE, {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});
const FIGURES = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 4 });
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 3 });

export const whole = WHOLE.format;
export const compact = COMPACT.format;

/** A model's value, which counts `points` or only ranks moves. */
export function value(number, points = true) {
  if (!points) return FIGURES.format(number);
  return (Math.abs(number) < 1000 ? TENTHS : WHOLE).format(number);
}

export function signed(number, points = true) {
  return `${number < 0 ? "−" : "+"}${value(Math.abs(number), points)}`;
}

export function moveName(move) {
  return typeof move === "number" ? `space ${move}` : move;
}

export function pieceName(piece) {
  return piece.join("-");
}
