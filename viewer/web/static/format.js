// Numbers and moves as the page writes them.

const LOCALE = "en-US";
const places = (digits) =>
  new Intl.NumberFormat(LOCALE, {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    signDisplay: "negative",
  }); // so never -0
const [WHOLE, TENTHS, FINE] = [0, 1, 4].map(places);
const COMPACT = new Intl.NumberFormat(LOCALE, { notation: "compact", maximumSignificantDigits: 6 });

export const whole = WHOLE.format;
export const compact = COMPACT.format;

/** A model's value, which counts `points` or only ranks moves. It is as exact as the number
 * that it stands `beside`. */
export function value(number, points = true, beside = number) {
  const format = Math.abs(beside) < 1000 ? TENTHS : WHOLE;
  return (points || Math.abs(beside) >= 10 ? format : FINE).format(number).replace("-", "−");
}

export const isZero = (text) => !/[1-9]/.test(text);

export function signed(number, points = true, beside = number) {
  const size = value(Math.abs(number), points, beside);
  if (isZero(size)) return number ? "≈0" : "0";
  return `${number < 0 ? "−" : "+"}${size}`;
}

export const counted = (count, thing) => `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;
export const moveName = (move) => (typeof move === "number" ? `space ${move}` : move);

/** What a board shows of a move. Its `closeness` is 1 for the best, and 0 for the worst. */
export function rating(advice, move, played) {
  const [found, best] = [advice?.moves.find((each) => each.move === move), move === advice?.best];
  const classes = { ".best": best, ".played": move === played };
  if (!found) return { classes, words: "", closeness: 0 };
  const worth = value(found.value, advice.points);
  const gap = best ? "best" : signed(found.gap, advice.points, found.value);
  const widest = Math.max(...advice.moves.map((each) => -each.gap)) || 1;
  const words = `, worth ${worth}${best ? ", the best" : ""}`;
  return { classes, worth, gap, words, closeness: Math.min(1 + found.gap / widest, 1) };
}
