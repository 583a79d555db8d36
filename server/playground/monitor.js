// Asks the server each second how it is doing.

import { address } from "./address.js";
import { keyHeaders, tryKey } from "./key.js";
import { figuresBetween, totals } from "./metrics.js";
import { sleep } from "./waiting.js";

const INTERVAL_MS = 1000;
const PATIENCE_MS = 10_000;

/** Never returns. The state is `ready`, `warming` or `lost`; the figures are `null` when they cannot be had. */
export async function monitor({ onState, onVoices, onFigures }) {
  let state, before;
  for (;;) {
    const interval = sleep(INTERVAL_MS);
    const previous = state;
    try {
      const { status } = await (await get("health", 503)).json();
      state = status === "ok" ? "ready" : "warming";
      // A server that comes back may have other voices.
      if (state !== previous) onVoices((await (await get("v1/audio/voices")).json()).voices);
    } catch {
      state = "lost";
    }
    if (state !== previous) onState(state);

    // A proxy may keep the metrics private, and speech works without them.
    const after = state === "lost" ? null : await readTotals().catch(() => null);
    onFigures(after && figuresBetween(before, after));
    before = after;
    await interval;
  }
}

async function readTotals() {
  const response = await tryKey(() => get("metrics", 401, keyHeaders()));
  return response?.ok ? totals(await response.text()) : null;
}

async function get(route, alsoAccepted, headers) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(address(route), { cache: "no-store", headers, signal });
  if (!response.ok && response.status !== alsoAccepted) throw new Error(`${route} answered ${response.status}`);
  return response;
}
