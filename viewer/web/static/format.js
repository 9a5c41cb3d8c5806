// Numbers and moves as the page writes them.

const LOCALE = "en-US";
const places = (digits) =>
  new Intl.NumberFormat(LOCALE, {
    minimumFractionDigits: digits,
    maximumFractionDigits: digits,
    signDisplay: "negative", // so never -0
  });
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

export function isZero(text) {
  return !/[1-9]/.test(text);
}

export function signed(number, points = true, beside = number) {
  const size = value(Math.abs(number), points, beside);
  if (isZero(size)) return number ? "≈0" : "0";
  return `${number < 0 ? "−" : "+"}${size}`;
}

export function counted(count, thing) {
  return `${whole(count)} ${thing}${count === 1 ? "" : "s"}`;
}

export function moveName(move) {
  return typeof move === "number" ? `space ${move}` : move;
}

export function pieceName(piece) {
  return piece.join("-");
}
