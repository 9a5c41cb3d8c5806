// Numbers and moves as the page writes them.

const LOCALE = "en-US";
const WHOLE = new Intl.NumberFormat(LOCALE, { maximumFractionDigits: 0 });
const TENTHS = new Intl.NumberFormat(LOCALE, {
  minimumFractionDigits: 1,
  maximumFractionDigits: 1,
});
const FINE = new Intl.NumberFormat(LOCALE, { minimumFractionDigits: 4 });
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 4 });

export const whole = WHOLE.format;
export const compact = COMPACT.format;

/** A model's value, which counts `points` or only ranks moves. It is as exact as the number
 * that it stands `beside`. */
export function value(number, points = true, beside = number) {
  const places = Math.abs(beside) < 1000 ? TENTHS : WHOLE;
  return (points || Math.abs(beside) >= 10 ? places : FINE).format(number).replace("-", "−");
}

export function signed(number, points = true, beside = number) {
  return `${number < 0 ? "−" : "+"}${value(Math.abs(number), points, beside)}`;
}

export function moveName(move) {
  return typeof move === "number" ? `space ${move}` : move;
}

export function pieceName(piece) {
  return piece.join("-");
}
