// Turns the text of `/metrics` into the figures that are charted.

/** Each metric's samples, added up over their labels. */
export function totals(exposition) {
  const sums = {};
  for (const [, name, value] of exposition.matchAll(/^evenvox_(\w+)(?:\{.*\})? (\S+)$/gm)) {
    sums[name] = (sums[name] ?? 0) + Number(value);
  }
  return sums;
}

/** What happened between two totals. A mean is `null` if nothing was counted, or if there is no `before`. */
export function figuresBetween(before, after) {
  const growth = (name) => (before ? (after[name] ?? 0) - (before[name] ?? 0) : 0);
  const mean = (sum, count, scale = 1) => (growth(count) > 0 ? (scale * growth(sum)) / growth(count) : null);
  return {
    streams: after.active_streams ?? 0,
    firstAudioMs: mean("first_audio_seconds_sum", "first_audio_seconds_count", 1000),
    batchSize: mean("batch_jobs_total", "batches_total"),
  };
}
