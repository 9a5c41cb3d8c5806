// What the two plots share.

/** The linear map that takes one interval to another. */
export function scale([low, high], [from, to]) {
  return (number) => from + ((number - low) / (high - low || 1)) * (to - from);
}

/** About `count` round numbers between `low` and `high`, at least `leastStep` apart. */
export function ticks([low, high], count, leastStep = 0) {
  const rough = Math.max((high - low) / count, leastStep);
  if (!(rough > 0)) return [low];
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => factor * unit >= 0.7 * rough);
  const first = Math.ceil(low / step);
  return Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, at) => (first + at) * step,
  );
}
